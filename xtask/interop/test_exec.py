"""What `agentwire exec` does with a terminal and without one."""

import os
import signal
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty")

# A signal that `exec` passes on cannot overtake an earlier one, so USR1 marks the point by which a second INT would
# have come. The wakeup pipe gets a byte for each signal.
COUNT_INTERRUPTS = """
import os, signal
signals, wakeup = os.pipe()
os.set_blocking(wakeup, False)
signal.set_wakeup_fd(wakeup)
for number in (signal.SIGINT, signal.SIGUSR1):
    signal.signal(number, lambda *_: None)
print(input().upper(), flush=True)
seen = os.read(signals, 1)
os.kill(os.getppid(), signal.SIGUSR1)
while signal.SIGUSR1 not in seen:
    seen += os.read(signals, 1)
raise SystemExit(seen.count(signal.SIGINT) + 40)
"""


def test_at_a_terminal_the_command_reads_the_keyboard_and_gets_ctrl_c_once():
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvp("agentwire", ["agentwire", "exec", "--", sys.executable, "-c", COUNT_INTERRUPTS])
    os.write(terminal, b"typed\n")
    shown = b""
    while b"TYPED" not in shown:
        shown += os.read(terminal, 100)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 41


def test_at_a_terminal_nothing_is_left_running_and_the_rest_of_the_job_is_spared():
    # `cat` ends only once the sleeper has let go of its input, and by then the bystander would have ended by itself.
    job = """sleep 60 & agentwire exec -- sh -c "trap '' TERM; sleep 100 &" | cat; kill -USR1 $!; wait $!"""
    pid, _terminal = pty.fork()
    if pid == 0:
        os.execvp("sh", ["sh", "-c", job])
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 128 + signal.SIGUSR1


def test_without_one_nothing_is_left_running():
    # The output ends only once the sleeper, which ignores TERM, has let go of it.
    command = ["agentwire", "exec", "--", "sh", "-c", "trap '' TERM; sleep 100 & echo left"]
    assert subprocess.check_output(command, start_new_session=True, timeout=60) == b"left\n"
