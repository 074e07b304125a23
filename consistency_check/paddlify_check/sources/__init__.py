"""Source files: their statements, and which converted line stands for which original one."""
