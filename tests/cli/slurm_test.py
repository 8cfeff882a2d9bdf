"""Runs deploy/campaign.sbatch on a real Slurm of one node, on loopback.

It needs root, and the packages slurmctld, slurmd, slurm-client and munge.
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
                         r"JobName=derail-merge .* ExitCode=1:0")
        merged = self.json(f"merge results/nights/{night} --out copy", 1)
        self.assertEqual(essence(merged), essence(self.json(f"run {options}", 1)))
        self.assertIn(merged["digest"],
                      (self.folder / f"results/nights/{night}/summary.txt").read_text())
        self.assertIn("each put counts once", (self.folder / "results/dashboard.html").read_text())
