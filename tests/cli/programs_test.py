"""Worlds of programs on the command line. GUEST names tests/sim/program/guest's program."""

import os
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from harness import ProgramTest, essence, members_of, wait_until

GUEST = os.environ["GUEST"]
QUIET = 'faults = "off"\nduration = "100ms"\n'


class Worlds(ProgramTest):
    def write(self, text: str, name: str = "world.toml") -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.replace("GUEST", GUEST).encode())
        return path


class Files(Worlds):
    def test_each_key_reaches_the_program(self) -> None:
        self.write("planted\n", "seed/note")
        self.write('#!/bin/sh\necho "$1|$2|$Mixed|$MIXED"; cat note\n', "say").chmod(0o755)
        self.write('\ufeff' + (QUIET + """
            [Programs.teller]
            Command = "./say 'two words' {name}"
            count = 1
            env = { Mixed = "a", MIXED = 2 }
            data = "seed"
            start = "Healed"
            """).replace("\n", "\r\n"))
        trace = self.text("replay world.toml --seed 0 --trace")
        self.assertIn("teller1 two words|teller1|a|2  ← ", trace)
        self.assertIn("teller1 planted  ← ", trace)

    def test_a_mistake_is_named_with_its_line(self) -> None:
        self.write("true\n", "plain")
        for keys, line, cause in [
            ("", 1, "needs a `command`"),
            ('command = "no-such-program"', 2, "no program `no-such-program` in PATH"),
            ('command = "A=1 true"', 2, "put `A=1` in `env`"),
            ('command = "plain"', 2, "Write {here}/plain"),
            ('command = "./plain"', 2, "is not executable"),
            ('command = "echo \'open"', 2, "quote that is not closed"),
            ('command = "true"\ncomand = 1', 3, "no key `comand`"),
            ('command = "true"\nduration = "1s"', 3, "above the file's first table"),
            ('command = "true"\ncount = 0', 3, "from 1 to 100"),
            ('command = "true"\ndata = "nowhere"', 3, "no folder"),
            ('command = "true"\nstart = "late"', 3, "must be healed or at once"),
            ('command = "true"\nworkload = "lgo"', 3, "no workload `lgo`"),
            ('command = "true"\nwithout = ["cas"]', 3, "`workload`"),
            ('command = "true"\ncount = 2\n[programs.p1]\ncommand = "true"', 4, "p1"),
        ]:
            with self.subTest(keys):
                self.write(f"[programs.p]\n{keys}\n")
                self.refused("run world.toml", f"world.toml:{line}: ", cause)

    def test_a_program_that_cannot_start_is_bad_input(self) -> None:
        self.write('[programs.p]\ncommand = "GUEST io_uring"\n')
        for line in "run world.toml", "replay world.toml --seed 1":
            self.refused(line, "p cannot start", "io_uring_setup: Function not implemented",
                         "derail lacks io_uring_setup")

    def test_a_file_named_without_its_folder_gets_a_hint(self) -> None:
        self.write("sleep 99\n", "server.sh")
        self.write('[programs.p]\ncommand = "sh server.sh"\n')
        self.refused("run world.toml", "write {here}/server.sh")

    def test_a_missing_call_is_named_though_all_laws_hold(self) -> None:
        self.write(QUIET + '[programs.p]\ncommand = ["sh", "-c", "GUEST io_uring; sleep 99"]\n')
        self.assertIn("io_uring_setup failed in 2 runs", self.text("run world.toml --seeds 2"))
        merged = self.json("merge derail-out --out merged")
        self.assertEqual(merged["scenarios"][0]["missing_calls"], {"io_uring_setup": 2})

    def test_a_busy_wait_that_counts_is_unsupported(self) -> None:
        self.write('compute_limit = "300ms"\n[programs.p]\ncommand = "GUEST busy-wait"\n')
        self.refused("run world.toml", "unsupported", "count_while_waiting")

    def test_a_machine_that_cannot_run_programs_says_what_to_do(self) -> None:
        self.write('[programs.p]\ncommand = "true"\n')
        confined, self.program = f"confine {self.program}", GUEST
        self.refused(f"{confined} run world.toml", "cannot run here", "seccomp=unconfined")
        self.text(f"{confined} list world.toml")
        self.text(f"{confined} run --seeds 5")


class Campaigns(Worlds):
    def test_a_lost_write_is_shrunk_to_a_case_that_travels(self) -> None:
        self.write('[programs.store]\ncommand = "GUEST careless"\n', "project/store.toml")
        failure, = self.json("run project/store.toml --seeds 200 --jobs 1 --fail-fast "
                             "--out project/out", 1)["failures"]
        self.assertEqual((failure["scenario"], failure["law"]), ("store", "the state is whole"))
        self.assertLessEqual(failure["decisions"], 4)
        self.assertIn("saved", (self.folder / failure["page"]).read_text())

        shutil.copy(self.folder / failure["case"], self.folder / "project/lost.toml")
        self.text("merge project/out --out project/deep/merged", 1)
        (self.folder / "project").rename(self.folder / "moved")
        merged, = self.folder.glob("moved/deep/merged/cases/**/*.toml")
        for case in "moved/lost.toml", merged:
            story = self.text(f"replay {case}", 1)
            for phrase in "the state is whole", "state.new", "crashes":
                self.assertIn(phrase, story)

        (self.folder / "moved/store.toml").unlink()
        self.refused("replay moved/lost.toml", "lost.toml:3: ", "store.toml")

    def test_a_case_that_has_moved_is_offered_for_its_own_folder(self) -> None:
        self.write('[programs.p]\ncommand = ["sh", "-c", "mkdir lock || kill -SEGV $$; sleep 1; '
                   'rmdir lock; sleep 99"]\n')
        self.write('case_version = 2\nscenario = "world"\nscenario_file = "../world.toml"\n'
                   'law = "no program crashes"\n'
                   'decisions = ["fault/crash/p: crash p at 1.1s for 1ms"]\n', "cases/late.toml")
        updated = self.json("replay cases/late.toml", 1)["updated_case"]
        self.assertIn('scenario_file = "../world.toml"', updated)

    def test_jobs_and_shards_give_one_result(self) -> None:
        self.write('[programs.store]\ncommand = "GUEST careful"\ncount = 2\n')
        whole = self.json("run world.toml --seeds 12 --jobs 2")
        self.assertGreater(whole["faults"]["crash"], 0)
        for shard in range(2):
            self.text(f"run world.toml --seeds 12 --jobs 1 --shard {shard}/2 --out part{shard}")
        self.assertEqual(essence(self.json("merge part0 part1 --out all")), essence(whole))

    def test_results_beside_a_script_leave_the_digest_alone(self) -> None:
        self.write(QUIET + '[programs.p]\ncommand = ["sh", "-c", ": {here}/*; sleep 99"]\n')
        first, second = (self.json(f"run world.toml --seeds 1 --out {out}") for out in "ab")
        self.assertEqual(first["digest"], second["digest"])

    def test_a_changed_script_is_another_build(self) -> None:
        self.write(QUIET + '[programs.p]\ncommand = "sh {here}/script"\n')
        for shard in range(2):
            self.write(f"sleep 9{shard}\n", "script")
            self.text(f"run world.toml --seeds 2 --jobs 1 --shard {shard}/2 --out part{shard}")
        self.refused("merge part0 part1 --out all", "build")

    def test_the_audit_sees_a_host_file_change(self) -> None:
        self.write(QUIET + '[programs.p]\ncommand = "cat {here}/changing"\nstart = "healed"\n')
        self.write("", "changing")
        writer = subprocess.Popen(["sh", "-c", "while :; do date +%N > new; mv new changing; done"],
                                  cwd=self.folder, start_new_session=True)
        try:
            failure, = self.json("run world.toml --seeds 5 --jobs 1", 1)["failures"]
        finally:
            os.killpg(writer.pid, signal.SIGKILL)
            writer.wait()
        self.assertEqual(failure["cause"], "nondeterminism")

    def test_killing_derail_leaves_no_process(self) -> None:
        shutil.copy(GUEST, self.folder / "marked")
        self.write('[programs.p]\ncommand = ["sh", "-c", "{here}/marked echo & {here}/marked '
                   'careful"]\n')

        def guests() -> list[Path]:
            return [link for link in Path("/proc").glob("[0-9]*/exe")
                    if os.path.realpath(link) == str(self.folder / "marked")]

        process = self.start("run world.toml --time 5m --jobs 2")
        wait_until(guests)
        process.kill()
        wait_until(lambda: not guests() and not members_of(process.pid))


class Debugging(Worlds):
    @unittest.skipUnless(shutil.which("gdb"), "needs gdb")
    def test_break_at_hands_the_running_thread_to_gdb(self) -> None:
        self.write(QUIET + '[programs.p]\ncommand = "GUEST segv-in-thread"\n')
        with self.write("backtrace\nquit\n", "commands").open() as typed:
            output, errors = self.finish(
                self.start("replay world.toml --seed 0 --break-at 2", stdin=typed), 1)
        self.assertIn("Stopped at step 2: p breaks", errors)
        self.assertRegex(output, r"#0 .*write_to_null")
