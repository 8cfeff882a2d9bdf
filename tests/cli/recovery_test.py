"""A campaign that is interrupted, or whose folder is not as it should be."""

import contextlib
import json
import os
import resource
import signal
import sqlite3

from harness import ProgramTest, essence, members_of, wait_until

RUN = "run --bug counts_twice --seeds 300 --jobs 2"


class Recovery(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.dawdle.touch()

    def expect_the_end_of_a_plain_run(self) -> None:
        self.dawdle.unlink()
        (self.folder / "derail-out/results.sqlite.1.tmp").touch()
        output, errors = self.finish(self.start(f"{RUN} --json"), 1)
        self.assertIn("Resuming", errors)
        self.assertEqual(list(self.folder.glob("derail-out/*.tmp")), [])
        resumed = json.loads(output)
        self.assertEqual(essence(resumed), essence(self.json(f"{RUN} --out plain", 1)))
        self.assertLessEqual(resumed["failures"][0]["decisions"], 3)
        self.assertEqual(self.query("SELECT first, last FROM seeds"), [(0, 299)])

    def test_killed_three_times(self) -> None:
        for _ in range(3):
            process = self.start_and_save(RUN)
            process.kill()
            self.finish(process, -signal.SIGKILL)
        self.expect_the_end_of_a_plain_run()

    def test_ctrl_c_and_sigterm(self) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM):
            process = self.start_and_save(f"{RUN} --json")
            os.killpg(process.pid, stop)
            result = json.loads(self.finish(process, -stop)[0])
            self.assertFalse(result["finished"])
            self.assertEqual(result["runs"], self.saved_runs())
        self.expect_the_end_of_a_plain_run()

    def test_a_worker_in_an_endless_loop_is_not_left_behind(self) -> None:
        mark = self.folder / "looping"
        self.dawdle.unlink()
        for stop in (signal.SIGKILL, signal.SIGINT):
            process = self.start("run --bug loop --hang-limit 1h --time 1h")
            wait_until(mark.exists)
            process.send_signal(stop)
            self.finish(process, -stop)
            mark.unlink()

    def test_a_worker_that_something_else_kills_is_no_failure(self) -> None:
        process = self.start_and_save("run sound --seeds 300 --jobs 2 --json")
        os.kill(min(set(members_of(process.pid)) - {process.pid}), signal.SIGKILL)
        self.dawdle.unlink()
        result = json.loads(self.finish(process, 0)[0])
        self.assertEqual(essence(result), essence(self.json("run sound --seeds 300 --out plain")))

    def test_a_failure_stays_reported_if_its_confirmation_is_killed(self) -> None:
        output = self.text("run --bug killed_after_its_first_run --seeds 1 --fail-fast", 1)
        self.assertIn("Could not look into seed 0 of narrow", output)
        self.assertIn("1 of 1 run failed", output)

    def test_a_timed_campaign_resumes_its_seeds_and_its_time(self) -> None:
        for _ in range(2):
            process = self.start_and_save("run sound --time 1h")
            process.kill()
            errors = self.finish(process, -signal.SIGKILL)[1]
        [(first_seed,)] = self.query("SELECT first_seed FROM shards")
        self.assertIn(f"began at seed {first_seed}", errors)
        self.query("UPDATE shards SET elapsed_seconds = 3599.9")
        self.assertEqual(self.json("run sound --time 1h")["first_seed"], first_seed)

    def test_a_full_disk(self) -> None:
        process = self.start_and_save(RUN)
        saved = self.saved_runs()
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, 100))
        self.assertIn("derail-out", self.finish(process, 3)[1])
        self.assertGreaterEqual(self.saved_runs(), saved)
        self.expect_the_end_of_a_plain_run()

    def test_a_reader_of_the_store_holds_nothing_up(self) -> None:
        self.dawdle.unlink()
        self.text("run sound --seeds 20")
        store = self.folder / "derail-out/results.sqlite"
        with contextlib.closing(sqlite3.connect(store)) as reader:
            rows = reader.execute("SELECT * FROM faults")
            rows.fetchone()
            self.text("run sound --seeds 30")
            self.assertTrue(rows.fetchall())
        self.assertEqual(self.saved_runs(), 50)

    def test_the_time_bounds_a_run_that_goes_on_stepping(self) -> None:
        result = self.json("run --bug endless_steps --time 100ms --jobs 1 --hang-limit 1h", 4)
        self.assertIn("no runs", result["reason"])

    def test_a_hang_is_waited_for_past_the_time(self) -> None:
        self.dawdle.unlink()
        seed = self.json("run --bug abort --seeds 99 --fail-fast", 1)["failures"][0]["seed"]
        # A second job could have news of another seed first.
        process = self.start(f"run --bug loop --seed {seed} --time 1s --jobs 1 --hang-limit 2.5s")
        assert process.stderr is not None
        self.assertIn("(hang)", process.stderr.readline() + process.stderr.readline())

    def test_the_time_bounds_a_stopped_worker(self) -> None:
        process = self.start_and_save("run sound --time 3s --jobs 1 --hang-limit 1m")
        for member in set(members_of(process.pid)) - {process.pid}:
            with contextlib.suppress(ProcessLookupError):
                os.kill(member, signal.SIGSTOP)
        self.assertIn("Time ran out", self.finish(process, 0)[1])

    def test_a_folder_in_use(self) -> None:
        process = self.start_and_save("run sound --time 1h")
        self.refused("run --seeds 1", "derail-out is in use", str(process.pid))
        saved = self.saved_runs()
        wait_until(lambda: self.saved_runs() > saved)

    def test_a_store_that_cannot_be_read_is_left_alone(self) -> None:
        self.dawdle.unlink()
        store = self.folder / "derail-out/results.sqlite"

        def expect_refusal(phrase: str) -> None:
            before = store.read_bytes()
            self.refused("run --seeds 1", "results.sqlite", phrase)
            self.refused("merge derail-out --out merged", "results.sqlite", phrase)
            self.assertEqual(store.read_bytes(), before)

        self.text("run --seeds 20")
        self.query("PRAGMA application_id = 7")
        expect_refusal("another program's")
        self.query("PRAGMA user_version = 5")
        expect_refusal("newer derail")
        store.write_text("a shopping list")
        expect_refusal("not a database")
