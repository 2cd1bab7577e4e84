import subprocess
import sys
from pathlib import Path


def report(*job):
    hook = ["bash", Path(__file__).with_name("report-job.sh"), "agent-1", "routine-1"]
    return subprocess.run([*hook, *job], capture_output=True, timeout=60, check=False)


def payloads(ctl):
    return [run["payload"] for run in ctl("agent-history", "agent-1")["runs"]]


def test_the_end_of_a_huge_log_is_reported_with_the_exit_code(ctl):
    job = r"""import sys; sys.stdout.buffer.write('\U0001f642'.encode() * 10**6 + b'\xff\x1b "a\\b"'); sys.exit(3)"""
    assert report(sys.executable, "-c", job).returncode == 3
    [payload] = payloads(ctl)
    assert "ended with code 3" in payload
    assert payload.endswith('\x1b "a\\b"')


def test_a_restart_during_the_job_loses_nothing(ctl):
    assert report("agentwire", "ctl", "restart").returncode == 0
    assert len(payloads(ctl)) == 1


def test_a_lost_reply_starts_no_second_run(ctl):
    ctl("inject-fault", "lose-reply")
    result = report("true")
    assert (result.returncode, len(payloads(ctl))) == (0, 1)
    assert b"may not have reached" in result.stderr
