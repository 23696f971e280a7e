"""The messages for a missing driver and an unsupported GPU. The driver is a mock: no GPU runs."""

import ctypes
import os
import subprocess
import sys

import mxnet as mx
import pytest
from mxnet._conda import engine, gpu

ENGINE = {"device": "cuda117", "cuda_architectures": [50, 60, 70, 80, 86], "cuda_ptx": []}
REFUSAL = r"no code for gpu\(1\), Mock 9.0, compute capability 9.0.*sm_86; no PTX.*mx\.cpu\(\)"


class MockDriver:
    capabilities = ((8, 9), (9, 0))
    status = 0
    initialised = False

    def __getitem__(self, name):
        return getattr(self, name)

    def cuInit(self, flags):
        self.initialised = True
        return self.status

    def cuDeviceGetCount(self, result):
        result._obj.value = len(self.capabilities)

    def cuDeviceGet(self, result, number):
        result._obj.value = number

    def cuDeviceGetName(self, name, size, device):
        name.value = b"Mock %d.%d" % self.capabilities[device]

    def cuDeviceGetAttribute(self, result, attribute, device):
        result._obj.value = self.capabilities[device][attribute - 75]


@pytest.fixture
def driver(monkeypatch):
    mock = MockDriver()
    monkeypatch.setattr(ctypes, "CDLL", {"libcuda.so.1": mock}.get)
    monkeypatch.setattr(engine, "description", lambda: ENGINE)
    monkeypatch.setattr(gpu, "visible", gpu.visible.__wrapped__)
    monkeypatch.setattr(gpu, "_refusals", gpu._refusals.__wrapped__)
    return mock


@pytest.mark.parametrize(
    "use",
    [
        lambda context: mx.nd.ones(2, ctx=context),
        lambda context: mx.nd.array([1], ctx=context),
        lambda context: mx.nd.ones(2).as_in_context(context),
        lambda context: mx.nd.random.uniform(shape=2, ctx=context),
        lambda context: mx.np.zeros(2, ctx=context),
        lambda context: mx.gluon.nn.Dense(1, in_units=1).initialize(ctx=context),
        lambda context: (mx.sym.var("x") + 1).simple_bind(context, x=(2,)),
    ],
)
def test_unsupported_gpu_is_refused_and_the_cpu_still_works(driver, use):
    with pytest.raises(mx.MXNetError, match=REFUSAL):
        use(mx.gpu(1))
    use(mx.cpu())
    mx.nd.waitall()


def test_cuda_is_not_initialised_before_a_gpu_is_used(driver):
    repr(mx.gpu(1))
    with pytest.raises(mx.MXNetError):
        mx.nd.ones(2, ctx=mx.cpu()) + mx.nd.ones(3)
    assert not driver.initialised
    gpu.require_code(mx.gpu(0))
    assert driver.initialised


def test_a_failing_driver_is_left_to_the_engine(driver):
    driver.status = 34
    gpu.require_code(mx.gpu(1))
    with pytest.raises(gpu.DriverError, match="stub"):
        gpu.visible()


def test_cuda_error_from_another_route_is_explained(driver, monkeypatch):
    text = b"MXNetError: no kernel image is available for execution on the device"
    monkeypatch.setattr(mx.base._LIB, "MXGetLastError", lambda: text)
    with pytest.raises(mx.MXNetError, match=f"(?s)no kernel image.*{REFUSAL}"):
        mx.base.check_call(-1)


def test_code_runs_on_later_minors_of_its_major_and_ptx_on_anything_later():
    def supported(**described):
        return [
            capability
            for capability in (37, 50, 52, 61, 75, 80, 86, 89, 90, 100, 120)
            if gpu.has_code(gpu.Gpu(0, "", *divmod(capability, 10)), {**ENGINE, **described})
        ]

    assert supported() == [50, 52, 61, 75, 80, 86, 89]
    assert supported(cuda_architectures=[86]) == [86, 89]
    assert supported(cuda_architectures=[70], cuda_ptx=[90]) == [75, 90, 100, 120]


@pytest.mark.skipif(not mx.runtime.Features().is_enabled("CUDA"), reason="not a CUDA variant")
def test_missing_driver_is_named():
    env = {k: v for k, v in os.environ.items() if k not in ("LD_LIBRARY_PATH", "LD_PRELOAD")}
    result = subprocess.run(
        [sys.executable, "-c", "import mxnet"], env=env, capture_output=True, text=True
    )
    if result.returncode == 0:
        pytest.skip("this machine has a driver that cannot be hidden")
    assert "NVIDIA driver (libcuda.so.1) was not found" in result.stderr
    assert 'conda install "mxnet=*=cpu_*"' in result.stderr
