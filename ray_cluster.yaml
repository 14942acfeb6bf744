# A CPU head and up to eight GPU workers on AWS, for `ray up`. docs/operations.md says what to fill in.
cluster_name: pinstripe
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: eu-west-1
  cache_stopped_nodes: false
  # Run `ray up` from inside the VPC: no node needs a public address.
  use_internal_ips: true

# `ray up` makes the token, and copies it to the nodes.
auth_mode: token

auth:
  ssh_user: ubuntu

docker:
  # Built from infra/Dockerfile, and pushed to where the nodes can pull it.
  image: pinstripe:0.3.0
  container_name: pinstripe
  run_options:
    # S3 is reached with the instances' role.
    - --env AWS_EC2_METADATA_DISABLED=false
    - --ulimit nofile=65536:65536

head_node_type: head
available_node_types:
  head:
    # It runs the stages' drivers. With no CPU for a worker here, the first piece of work starts a GPU node.
    resources: {CPU: 0}
    node_config:
      InstanceType: m7a.2xlarge
      IamInstanceProfile: {Name: pinstripe-head}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g6.2xlarge
      IamInstanceProfile: {Name: pinstripe-worker}
      BlockDeviceMappings: *disk

file_mounts:
  /etc/pinstripe: ~/.config/pinstripe
cluster_synced_files: []

# The image has all that is needed.
setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=0.0.0.0 --object-store-memory=500000000
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --object-store-memory=500000000
