conda_build_tool: rattler-build
conda_build:
  error_overlinking: true
  pkg_format: "2"
# The rattler-build of src/mxnet_feedstock/tools.toml; a test compares them.
remote_ci_setup:
  - conda-forge-ci-setup=4
  - conda-build>=24.1
  - rattler-build=0.63
provider:
  linux_64: github_actions
  linux_aarch64: github_actions
  osx_64: github_actions
  win_64: github_actions
github_actions:
  free_disk_space: true
  store_build_artifacts: true
  # These packages go to a channel of one's own: see docs/publishing.md.
  upload_packages: false
# These two keep rerendering offline, and our own files ours.
azure:
  build_id: 0
skip_render:
  - README.md
  - LICENSE.txt
  - .gitignore
