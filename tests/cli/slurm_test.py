"""Runs deploy/campaign.sbatch on a real Slurm of one node, on loopback.

That needs root, and the packages slurmctld, slurmd, slurm-client and munge. What a healthy Slurm
never does is tested with a stand-in for sbatch, which needs neither.
"""

import socket
import subprocess
from pathlib import Path

from harness import PATIENCE, ProgramTest, essence, wait_until

SCRIPT = Path(__file__).resolve().parents[2] / "deploy/campaign.sbatch"

CONFIGURATION = """
ClusterName=derail
SlurmctldHost=localhost
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost CPUs=2
PartitionName=main Nodes=ALL Default=YES
"""


def free_ports() -> list[int]:
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return [a.getsockname()[1], b.getsockname()[1]]


class Slurm(ProgramTest):
    def call(self, *command: str) -> str:
        return subprocess.run(command, cwd=self.folder, env=self.environment, text=True,
                              stdout=subprocess.PIPE, timeout=PATIENCE, check=True).stdout

    def serve(self, *command: str) -> None:
        log = self.enterContext(open(self.folder / f"{command[0]}.log", "w"))
        daemon = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        self.enterContext(daemon)
        self.addCleanup(daemon.terminate)

    def setUp(self) -> None:
        super().setUp()
        folder = self.folder
        folder.chmod(0o755)
        for name in ("state", "spool"):
            (folder / name).mkdir()
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, ports=free_ports()))
        self.environment["SLURM_CONF"] = str(folder / "slurm.conf")
        self.call("mungekey", "--create", f"--keyfile={folder}/key")
        self.serve("munged", "--foreground", f"--key-file={folder}/key",
                   f"--socket={folder}/munge.sock", f"--pid-file={folder}/munged.pid",
                   f"--seed-file={folder}/seed")
        wait_until((folder / "munge.sock").exists)
        self.serve("slurmctld", "-D")
        self.serve("slurmd", "-D", "-N", "localhost")
        wait_until(lambda: self.call("sinfo", "--noheader", "--format=%T").strip() == "idle")

    def test_an_array_is_merged_and_reported(self) -> None:
        options = "--bug two_causes --seeds 3000"
        night = self.call("sbatch", "--parsable", "--array=1-3", str(SCRIPT), self.program,
                          "results", *options.split()).strip()
        wait_until(lambda: not self.call("squeue", "--noheader"))

        self.assertRegex(self.call("scontrol", "--oneliner", "show", "job"),
                         r"JobName=derail-merge .* ExitCode=1:0 .* TimeMin=00:05:00")
        merged = self.json(f"merge results/nights/{night} --out copy", 1)
        self.assertEqual(essence(merged), essence(self.json(f"run {options}", 1)))
        self.assertIn(merged["digest"],
                      (self.folder / f"results/nights/{night}/summary.txt").read_text())
        self.assertIn("each put counts once", (self.folder / "results/dashboard.html").read_text())


class Submitting(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        sbatch = self.folder / "sbatch"
        sbatch.write_text('#!/bin/sh\n[ -z "$REFUSE" ] && echo "$*" >>submitted && echo 8\n')
        sbatch.chmod(0o755)
        self.environment |= {
            "PATH": f"{self.folder}:{self.environment['PATH']}", "SLURM_JOB_PARTITION": "main",
            "SLURM_JOB_QOS": "night", "SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_COUNT": "2",
            "SLURM_ARRAY_TASK_MIN": "0", "SLURM_ARRAY_TASK_MAX": "1", "SLURM_ARRAY_TASK_STEP": "1"}

    def task(self, number: int, **variables: str) -> str:
        """Runs one task of the array, which must succeed, and returns its standard error."""
        return subprocess.run(
            [SCRIPT, self.program, "all nights", "sound", "--seeds", "20", "--jobs", "1"],
            env=self.environment | variables | {"SLURM_ARRAY_TASK_ID": str(number)},
            cwd=self.folder, text=True, capture_output=True, timeout=PATIENCE, check=True).stderr

    def test_the_merge_is_submitted_once_whichever_launch_comes_first(self) -> None:
        self.task(1, SLURM_RESTART_COUNT="1")
        self.task(0, SLURM_RESTART_COUNT="1")
        self.task(0, SLURM_RESTART_COUNT="2")
        [submitted] = (self.folder / "submitted").read_text().splitlines()
        self.assertLessEqual({"--dependency=afterany:7", "--qos=night", "--time=30"},
                             set(submitted.split()))

    def test_a_later_task_makes_up_for_a_refusal(self) -> None:
        self.task(0, REFUSE="1")
        self.task(1)
        self.assertTrue((self.folder / "submitted").exists())

    def test_a_refused_merge_can_be_run_by_hand(self) -> None:
        for number in (0, 1):
            self.assertIn("run all nights/shards/7/merge.sh", self.task(number, REFUSE="1"))
        subprocess.run(self.folder / "all nights/shards/7/merge.sh", stdout=subprocess.DEVNULL,
                       timeout=PATIENCE, check=True)
        self.assertEqual(self.saved_runs("all nights/nights/7"), 20)
