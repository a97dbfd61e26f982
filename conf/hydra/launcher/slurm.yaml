# One SLURM array, a job for each run. Needs the extra `slurm`.
defaults:
  - submitit_slurm

name: cardio-dl
partition: null
nodes: ${trainer.num_nodes}
# A task for each device, as Lightning expects. trainer=ddp asks for two unless devices is a number.
tasks_per_node: ${device_count:${trainer.devices},2}
gpus_per_node: ${.tasks_per_node}  # null for none
cpus_per_task: 4
mem_gb: 16
timeout_min: 240
max_num_timeout: 10  # a job that runs out of time is queued again, and resumes
array_parallelism: 32
