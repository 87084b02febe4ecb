"""Static folders of datasets: writing one, and installing from one."""
