# A Ray cluster on AWS for fidgate_ray. Run `ray up cluster.yaml` from the root of the checkout.
# docs/clusters.md goes from here to a result.
cluster_name: fidgate
max_workers: 20
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

# Ray's default image is an Ubuntu one. Its security group opens SSH alone.
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # With no CPUs on offer, the head runs drivers and no trials.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.large
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3}
  spot:
    min_workers: 0
    max_workers: 20
    resources: {CPU: 8}
    node_config:
      InstanceType: c6i.2xlarge
      InstanceMarketOptions: {MarketType: spot}

file_mounts:
  ~/fidgate_ray: .
  # Made by `ray get-auth-token --generate`.
  ~/.ray/auth_token: ~/.ray/auth_token
rsync_exclude: ["**/.git", "**/.venv", "**/fidgate_runs"]
rsync_filter: [.gitignore]

# These replace Ray's defaults, which install a nightly build.
setup_commands:
  - chmod 600 ~/.ray/auth_token
  - test -x ~/fidgate-env/bin/python || conda create --yes --override-channels --channel conda-forge --prefix ~/fidgate-env python=3.11 pip
  - ~/fidgate-env/bin/pip install "ray[default,tune]==2.61.0" boto3 "$HOME/fidgate_ray[examples]"
  - grep -q fidgate-env ~/.bashrc || echo 'export PATH="$HOME/fidgate-env/bin:$PATH" RAY_AUTH_MODE=token' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; RAY_AUTH_MODE=token ray start --head --port=6379 --num-cpus=0
    --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379
