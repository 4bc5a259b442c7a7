"""What another process has used, as Linux reports it."""

import os
from pathlib import Path


def cpu_seconds(process_id: int) -> float:
    fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(process_id: int, *, peak: bool = False) -> float:
    """Resident memory."""
    status = Path(f"/proc/{process_id}/status").read_text()
    return int(status.partition("VmHWM:" if peak else "VmRSS:")[2].split()[0]) * 1024 / 1e6
