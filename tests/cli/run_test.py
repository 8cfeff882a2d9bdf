"""What a campaign counts, and what it says."""

import os
import pty
import shutil
import tomllib
from xml.etree import ElementTree

from harness import Json, ProgramTest, essence, wait_until


class Counting(ProgramTest):
    def test_the_digest_is_the_sum_of_the_runs_whatever_the_jobs(self) -> None:
        one, three = (self.json(f"run --seeds 200 --jobs {j} --out out-{j}") for j in (1, 3))
        self.assertEqual(one["runs"], 400)
        self.assertEqual(essence(one), essence(three))
        low, high = self.json("run --seeds 20"), self.json("run --seed 20 --seeds 180")
        self.assertEqual((int(low["digest"], 16) + int(high["digest"], 16)) % 2**64,
                         int(one["digest"], 16))
        self.assertEqual(low["events"] + high["events"], one["events"])

    def test_a_finished_request_is_run_again(self) -> None:
        first, second = (self.json("run sound --seeds 50") for _ in range(2))
        self.assertEqual(essence(second), essence(first))
        self.assertEqual(self.saved_runs(), 100)
        self.environment["BROKEN"] = "1"
        self.text("run sound --seeds 50", 1)

    def test_other_settings_and_builds_are_kept_apart(self) -> None:
        first = self.json("run sound --seeds 50")
        for other in ("--set puts=1", "--strategy uniform", "--seed 1"):
            self.assertNotEqual(self.json(f"run sound --seeds 50 {other}")["digest"],
                                first["digest"])
        self.program = shutil.copy(self.program, self.folder / "rebuilt")
        with open(self.program, "ab") as executable:
            executable.write(b"\0")
        self.text("run sound --seeds 50")
        self.assertEqual(self.query("SELECT count(DISTINCT build) FROM shards"), [(2,)])
        self.assertEqual(self.query("SELECT runs FROM targets"), [(50,)] * 5)

    def test_each_timed_campaign_takes_fresh_seeds_of_every_scenario(self) -> None:
        first, second = (self.json("run --time 100ms") for _ in range(2))
        self.assertNotEqual(first["first_seed"], second["first_seed"])
        self.assertGreaterEqual(second["elapsed_seconds"], 0.1)
        self.assertTrue(all(scenario["runs"] > 0 for scenario in second["scenarios"]))
        self.assertEqual(self.saved_runs(), first["runs"] + second["runs"])
        ranges = self.query("SELECT total(last - first + 1) FROM seeds")
        self.assertEqual(ranges, [(self.saved_runs(),)])

    def test_a_terminal_shows_progress(self) -> None:
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.environment["TERM"] = "xterm"
        self.start("run --time 1h", stderr=terminal)
        os.close(terminal)
        shown = bytearray()

        def has_progress() -> bool:
            shown.extend(os.read(screen, 4096))
            return b"no failures" in shown

        wait_until(has_progress)
        self.assertRegex(shown.decode(), r"\r\S+ runs, \S+/s, .* left, \d/3 probes, no failures")


class Failures(ProgramTest):
    def only_failure(self, line: str) -> Json:
        failure: Json
        [failure] = self.json(line, 1)["failures"]
        case = tomllib.loads((self.folder / failure["case"]).read_text())
        self.assertEqual(case["law"], failure["law"])
        self.assertIn("<html", (self.folder / failure["page"]).read_text())
        return failure

    def test_a_failure_is_told_and_replays(self) -> None:
        told = self.text("run --bug counts_twice", 1)
        self.assertRegex(told, r"(?s)each put counts once.*expected +1.*server.*\.toml")
        self.assertNotIn("\x1b", told)
        failure = self.only_failure("run --bug counts_twice --seeds 1000000 --fail-fast")
        self.assertLessEqual(failure["decisions"], 3)
        self.assertEqual(failure["replay"], f"{self.program} replay {failure['case']}")
        for what in (failure["case"], f"sound --bug counts_twice --seed {failure['seed']}"):
            self.assertEqual(self.json(f"replay {what}", 1)["law"], failure["law"])

    def test_each_cause_has_one_entry_with_its_count(self) -> None:
        result = self.json("run --bug two_causes --seeds 300", 1)
        self.assertEqual([failure["cause"] for failure in result["failures"]], ["even", "odd"])
        self.assertEqual(sum(failure["count"] for failure in result["failures"]),
                         result["scenarios"][0]["probes"]["a put comes twice"])
        self.assertEqual(len(list(self.folder.glob("derail-out/cases/*/*"))), 4)

    def test_labels_with_ids_in_them_are_capped(self) -> None:
        failures = self.json("run --bug endless_causes --seeds 1000", 1)["failures"]
        self.assertEqual(len(failures), 51)
        self.assertEqual(failures[0]["cause"], "(other causes)")

    def test_a_planted_bug_is_not_credited_with_another_failure(self) -> None:
        self.assertFalse(self.only_failure("run --bug counts_twice")["fails_without_bug"])
        self.environment["BROKEN"] = "1"
        self.assertTrue(self.only_failure("run --bug harmless")["fails_without_bug"])
        told = self.text("run --bug harmless", 1)
        self.assertIn("fails without the bug too", told)
        self.assertNotIn("with harmless", told)

    def test_replay_reports_a_run_that_ends_its_process(self) -> None:
        self.assertEqual(self.json("replay narrow --bug exits --seed 1", 1)["cause"], "exit")
        told = self.finish(self.start("replay narrow --bug exits --seed 1"), 1)
        self.assertEqual(told[1], "goodbye\n")
        for bug, limit, cause in (("loop", "--hang-limit 100ms", "hang"), ("abort", "", "abort"),
                                  ("hoard", "--memory-limit 32M", "runaway memory")):
            seed = self.only_failure(f"run --bug {bug} {limit} --seeds 99 --fail-fast")["seed"]
            replayed = self.json(f"replay narrow --bug {bug} {limit} --seed {seed}", 1)
            self.assertIn(cause, replayed["cause"])
            self.assertGreater(replayed["steps"], 0)

    def test_a_broken_assertion_of_derail_is_never_a_broken_law(self) -> None:
        (self.folder / "case.toml").write_text(
            'case_version = 1\nscenario = "narrow"\nbug = "bug_in_derail"\n'
            'law = "no exception escapes"\ndecisions = []')
        for line in ("run --bug bug_in_derail", "replay narrow --bug bug_in_derail --seed 0",
                     "replay case.toml", "shrink case.toml", "score --bug bug_in_derail"):
            told = self.text(line, 3)
            self.assertIn("derail has a bug", told)
            self.assertNotIn("does not crash", told)
        self.assertEqual(self.query("SELECT * FROM causes"), [])

    def test_crashes_are_failures_and_the_campaign_goes_on(self) -> None:
        sound = self.json("run narrow --seeds 40")["scenarios"][0]
        for bug, cause in (("segfault", "segmentation fault"), ("abort", "abort")):
            one, three = (self.json(f"run --bug {bug} --seeds 40 --jobs {j} --out out-{j}", 1)
                          for j in (1, 3))
            self.assertEqual(essence(one), essence(three))
            self.assertEqual(one["runs"], 40)
            failure = self.only_failure(f"run --bug {bug} --seeds 40 --out out-1")
            self.assertEqual(failure["cause"].partition(" in ")[0], cause)
            self.assertEqual(failure["count"], sound["probes"]["a put comes twice"])
            self.assertLessEqual(failure["decisions"], 3)

    def test_an_escape_is_a_failure_that_names_its_caller(self) -> None:
        failure = self.only_failure("run --bug real_thread --seeds 40")
        self.assertEqual(failure["cause"], "pthread_create")
        self.assertIn("derail_bug_narrow_real_thread", self.text(f"replay {failure['case']}", 1))

    def test_an_endless_loop(self) -> None:
        failure = self.only_failure("run --bug loop --hang-limit 100ms")
        self.assertEqual(failure["cause"], "hang")

    def test_runaway_memory(self) -> None:
        failure = self.only_failure("run --bug hoard --memory-limit 32")
        self.assertEqual(failure["cause"], "runaway memory")

    def test_no_run_is_blamed_for_what_earlier_ones_leaked(self) -> None:
        result = self.json("run --bug slow_leak --seeds 200 --memory-limit 32")
        self.assertEqual(result["runs"], 200)

    def test_a_run_that_is_made_twice_is_not_blamed_for_its_own_leak(self) -> None:
        # Workers run this seed twice.
        self.text("run --bug large_leak --seed 710 --seeds 1 --memory-limit 100")

    def test_nondeterminism_is_its_own_failure(self) -> None:
        for bug in ("wall_clock", "leftover"):
            failure = self.only_failure(f"run --bug {bug} --seeds 60 --jobs 1")
            self.assertEqual(failure["cause"], "nondeterminism")

    def test_the_start_of_a_long_run_is_compared_step_by_step(self) -> None:
        self.assertEqual(self.json("run --bug long_run --seeds 4")["failures"], [])
        failure = self.only_failure("run --bug process_id_in_long_run --seeds 4 --time 5s")
        self.assertEqual(failure["cause"], "nondeterminism")


class Verdicts(ProgramTest):
    RUN = "run --bug two_causes --seeds 100 --known known.toml"

    def know(self, *lines: str) -> None:
        head = ("\ufeff[Old-Bug]", 'scenario = "Sound"', 'law = "each put  counts once"')
        (self.folder / "known.toml").write_text("\r\n".join(head + lines))

    def test_a_known_cause_passes_and_keeps_its_count(self) -> None:
        self.know("until = 9999-12-31")
        result = self.json(self.RUN)
        self.assertEqual(result["failures"], [])
        self.assertIn(f"(odd) in {result['known_failures'][1]['count']} runs, until 9999-12-31",
                      self.text(self.RUN))
        self.assertEqual(self.json(f"{self.RUN} --fail-fast")["runs"], 100)

    def test_it_excuses_no_other_cause_and_expires(self) -> None:
        self.know('cause = "odd"', 'until = "9999-12-31"')
        self.assertEqual([f["cause"] for f in self.json(self.RUN, 1)["failures"]], ["even"])
        self.know("until = 2001-01-01")
        self.assertEqual(len(self.json(self.RUN, 1)["failures"]), 2)
        self.assertIn("was known until 2001-01-01", self.text(self.RUN, 1))

    def test_a_bad_file_of_known_causes(self) -> None:
        self.refused(self.RUN, "known.toml")
        for line, phrase in (("", "needs scenario, law and until"),
                             ('until = "2030-02-30"', "known.toml:4"),
                             ('untill = "2030-01-01"', "known.toml:4: there is no key")):
            self.know(line)
            self.refused(self.RUN, phrase)
        (self.folder / "known.toml").write_text("version = 2")
        self.refused(self.RUN, "newer")

    def test_unreached_probes(self) -> None:
        self.assertEqual(self.json("run --seeds 100")["unreached"], ["narrow: pigs fly"])
        told = self.text("run --seeds 100 --fail-unreached", 1)
        self.assertRegex(told, r"(?s)Faults fired +loss \d.*Never reached +narrow: pigs fly")
        self.text("run sound --seeds 100 --fail-unreached")

    def test_junit_keeps_any_text_as_text(self) -> None:
        self.know('cause = "odd"', "until = 9999-12-31")
        self.assertNotIn("\x1b", self.text(f"{self.RUN} --junit reports/junit.xml", 1))
        [suite] = ElementTree.parse(self.folder / "reports/junit.xml").getroot()
        self.assertEqual([suite.get(key) for key in ("name", "tests", "failures", "skipped")],
                         ["sound", "3", "1", "1"])
        [failure] = suite.iter("failure")
        self.assertIn('<b>"one" &', failure.attrib["message"])
        self.assertIn(" replay derail-out/cases/", failure.text or "")
