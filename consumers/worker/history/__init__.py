"""The versions of a group's model: checkpoints, and the installing of one."""
