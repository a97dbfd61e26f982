# One SLURM array, a job for each run. Needs cardio-dl[slurm].
defaults:
  - submitit_slurm

name: cardio-dl
partition: null
nodes: ${trainer.num_nodes}
gpus_per_node: ${trainer.devices}  # null for none
tasks_per_node: 1                  # it starts a process for each further device
cpus_per_task: 4
mem_gb: 16
timeout_min: 240
max_num_timeout: 10  # a job that runs out of time is queued again, and resumes
array_parallelism: 32
