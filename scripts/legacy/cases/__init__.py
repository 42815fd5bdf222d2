"""The programs that record.py records. Each function yields the outputs of one."""
