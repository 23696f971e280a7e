"""What happens for each driver, toolkit and GPU. All three are mocks: no GPU runs."""

import ctypes
import functools
import os
import subprocess
import sys
import types

import mxnet as mx
import pytest
from mxnet._conda import engine, gpu, nvrtc

ENGINE = {"device": "cuda117", "cuda_architectures": [50, 60, 70, 80, 86], "cuda_ptx": []}
MAXWELL_TO_ADA = [(5, 0), (5, 2), (6, 1), (7, 0), (7, 5), (8, 0), (8, 6), (8, 9)]
REFUSAL = r"no code for gpu\(1\), Mock 9.0, compute capability 9.0.*sm_86; no PTX.*mx\.cpu\(\)"

cuda_only = pytest.mark.skipif(
    not mx.runtime.Features().is_enabled("CUDA"), reason="not a CUDA variant"
)


class MockDriver:
    """It answers for NVRTC too."""

    capabilities = ((8, 9), (9, 0))
    status = 0
    initialised = False
    version, toolkit = (12, 4), (11, 8)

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

    def cuDriverGetVersion(self, result):
        result._obj.value = 1000 * self.version[0] + 10 * self.version[1]

    def nvrtcVersion(self, major, minor):
        major._obj.value, minor._obj.value = self.toolkit

    def targets(self):
        older = [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86]
        return [*older, 87, 89, 90] if self.toolkit >= (11, 8) else older

    def nvrtcGetNumSupportedArchs(self, result):
        result._obj.value = len(self.targets())

    def nvrtcGetSupportedArchs(self, result):
        result[:] = self.targets()


def fusion():
    return os.environ.get("MXNET_USE_FUSION")


@pytest.fixture
def driver(monkeypatch):
    mock = MockDriver()
    monkeypatch.setattr(ctypes, "CDLL", {"libcuda.so.1": mock}.get)
    monkeypatch.setattr(engine, "description", lambda: ENGINE)
    monkeypatch.setattr(engine, "library", lambda: mock)
    for name in ("visible", "_refusals", "_settle_fusion", "_has_gpu_code"):
        monkeypatch.setattr(gpu, name, functools.cache(getattr(gpu, name).__wrapped__))
    monkeypatch.setattr(os, "environ", {})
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


@pytest.mark.parametrize("capability", MAXWELL_TO_ADA)
@pytest.mark.parametrize("toolkit", [(11, 2), (11, 7), (11, 8)])
@pytest.mark.parametrize("version", [(11, 2), (11, 4), (11, 7), (11, 8), (12, 0)])
def test_fusion_is_off_with_one_notice_only_where_it_cannot_run(
    driver, caplog, version, toolkit, capability
):
    driver.version, driver.toolkit, driver.capabilities = version, toolkit, [capability]
    gpu.require_code(mx.gpu(0))
    gpu.require_code(mx.gpu(0))
    if version < toolkit:
        cure = "update the driver"
    elif capability == (8, 9) and toolkit != (11, 8):
        cure = "install cudatoolkit=11.8"
    else:
        assert (fusion(), caplog.messages) == (None, [])
        return
    (notice,) = caplog.messages
    assert cure in notice
    assert fusion() == "0"


@pytest.mark.parametrize("choice", ["0", "1"])
def test_the_users_own_choice_of_fusion_stands(driver, caplog, choice):
    driver.version = (11, 4)
    os.environ["MXNET_USE_FUSION"] = choice
    gpu.require_code(mx.gpu(0))
    assert (fusion(), caplog.messages) == (choice, [])


def test_a_gpu_that_is_refused_anyway_does_not_cost_the_others_their_fusion(driver):
    driver.toolkit, driver.capabilities = (11, 7), [(8, 6), (9, 0)]
    gpu.require_code(mx.gpu(0))
    assert fusion() is None


def test_fusion_is_settled_before_a_graph_meets_a_gpu(driver, monkeypatch):
    driver.version = (11, 4)
    graph, x = mx.nd.CachedOp(mx.sym.var("x") + 1), mx.nd.ones(2)
    graph(x)
    assert not driver.initialised
    monkeypatch.setattr(mx.nd.NDArray, "context", mx.gpu(0))
    graph(x)
    assert fusion() == "0"


@pytest.mark.parametrize(
    ("expected", "loaded", "quiet"),
    [
        *[(8500, 8907, True), (8101, 8907, True), (8101, 8100, True)],
        *[(8500, 8401, False), (8500, 90100, False), (None, 8907, False)],
    ],
)
def test_cudnn_warning_is_silenced_only_for_a_compatible_version(
    monkeypatch, expected, loaded, quiet
):
    library = types.SimpleNamespace(cudnnGetVersion=lambda: loaded, _name="libmxnet.so")
    monkeypatch.setattr(engine, "_library", library)
    monkeypatch.setattr(engine, "description", lambda: {**ENGINE, "cudnn": expected})
    monkeypatch.setattr(os, "environ", {})
    engine.load(lambda: library)
    assert os.environ == ({"MXNET_CUDNN_LIB_CHECKING": "0"} if quiet else {})


@cuda_only
def test_the_installed_cudnn_and_nvrtc_answer_as_the_mocks_do():
    assert engine.description()["cudnn"] // 1000 == 8
    assert engine._cudnn_is_compatible()
    version = tuple(nvrtc._integers("nvrtcVersion", 2))
    assert (11, 2) <= version <= (11, 8)
    assert {50, 86} <= set(nvrtc._targets())
    assert (89 in nvrtc._targets()) == (version == (11, 8))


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


@cuda_only
def test_missing_driver_is_named():
    env = {k: v for k, v in os.environ.items() if k not in ("LD_LIBRARY_PATH", "LD_PRELOAD")}
    result = subprocess.run(
        [sys.executable, "-c", "import mxnet"], env=env, capture_output=True, text=True
    )
    if result.returncode == 0:
        pytest.skip("this machine has a driver that cannot be hidden")
    assert "NVIDIA driver (libcuda.so.1) was not found" in result.stderr
    assert 'conda install "mxnet=*=cpu_*"' in result.stderr
