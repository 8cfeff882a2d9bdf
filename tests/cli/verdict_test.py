"""One verdict: what proved nothing never passes, and no campaign hides another's failure."""

import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

from harness import Json, ProgramTest


class VerdictTest(ProgramTest):
    def dashboard(self, folders: str = "derail-out") -> Json:
        self.text(f"report {folders} --out page.html")
        [text] = re.findall(r'id="data">(.*?)</script>', (self.folder / "page.html").read_text())
        data: Json = json.loads(text)
        return data

    def expect(self, line: str, status: int, kind: str, why: str = "") -> None:
        """All that tells the verdict of a campaign must agree."""
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        result = self.json(f"{line} --out out --junit junit.xml", status)
        judgement = {"kind": kind, "reason": result["reason"] or ""}
        self.assertEqual(result["verdict"], kind)
        self.assertIn(why, judgement["reason"])
        self.assertEqual(self.query("SELECT verdict, reason FROM verdicts WHERE place = 0", "out"),
                         [tuple(judgement.values())])
        self.assertEqual(self.dashboard("out")["judgement"], judgement)
        junit = ElementTree.parse(self.folder / "junit.xml")
        self.assertEqual(bool([*junit.iter("failure"), *junit.iter("error")]), status != 0)

    def know(self, scenario: str, law: str) -> None:
        (self.folder / "known.toml").write_text(
            f'[old]\nscenario = "{scenario}"\nlaw = "{law}"\nuntil = 9999-12-31')


class NothingProved(VerdictTest):
    def test_an_idle_world_and_a_stuck_workload(self) -> None:
        for bug, why in (("idle", "nothing happened"), ("no_server", "never got going")):
            self.expect(f"run --bug {bug} --seeds 20", 4, "proved_nothing", why)
            told = self.text(f"run --bug {bug} --seeds 20", 4)
            self.assertIn(why, told)
            self.assertNotIn("Every law held", told)

    def test_a_seed(self) -> None:
        told = self.text("replay narrow --bug idle --seed 1 --html run.html", 4)
        self.assertIn("proved nothing: nothing happened", told)
        self.assertIn("nothing happened", (self.folder / "run.html").read_text())

    def test_an_empty_shard_but_not_the_merge_that_it_completes(self) -> None:
        for index in range(2):
            self.text(f"run sound --seeds 1 --shard {index}/2 --out s{index}", 4 * index)
        self.assertIn("no runs", self.json("run sound --seeds 1 --shard 1/2", 4)["reason"])
        self.expect("merge s0 s1", 0, "held")
        self.assertEqual(self.dashboard("s0 s1 out")["judgement"]["kind"], "held")

    def test_every_run_ending_at_once_on_a_known_cause(self) -> None:
        self.know("sound", "each put counts once")
        self.expect("run --bug counts_twice --seeds 50 --known known.toml", 0, "known")
        self.assertEqual([f["status"] for f in self.dashboard("out")["failures"]], ["known"])
        self.environment["BROKEN"] = "1"
        self.expect("run sound --seeds 20 --known known.toml", 4, "proved_nothing", "known cause")
        self.know("narrow", "the process does not crash")
        self.expect("run --bug exits --seeds 2 --known known.toml", 4, "proved_nothing", "known")

    def test_one_target_is_enough_and_a_broken_law_outranks_it(self) -> None:
        (self.folder / "idle.toml").write_text('scenario = "narrow"\nbug = "idle"')
        self.expect("run sound idle.toml --seeds 20", 4, "proved_nothing", "idle.toml")
        self.environment["BROKEN"] = "1"
        self.expect("run sound idle.toml --seeds 20", 1, "failed", "each put counts once")


class History(VerdictTest):
    def test_an_unreached_probe_is_stored_with_the_campaign(self) -> None:
        self.expect("run narrow --seeds 50 --fail-unreached", 1, "unreached", "pigs fly")
        self.expect("run narrow --seeds 50", 0, "held")

    def test_shards_are_incomplete_until_all_are_there(self) -> None:
        for index in range(2):
            self.text(f"run sound --seeds 40 --shard {index}/2 --out s{index}")
        self.assertEqual(self.dashboard("s0")["judgement"],
                         {"kind": "incomplete", "reason": "shard 1/2 is missing"})
        self.assertEqual(self.dashboard("s0 s1")["judgement"]["kind"], "held")
        self.expect("merge s0", 2, "incomplete", "shard 1/2 is missing")

    def test_a_later_campaign_of_the_same_build_hides_no_failure(self) -> None:
        for out, first, last in (("same", "sound --seeds 20", "sound --seeds 20"),
                                 ("timed", "sound --time 50ms", "sound --time 50ms --seed 0"),
                                 ("other", "sound --seeds 20", "narrow --seeds 20")):
            self.environment["BROKEN"] = "1"
            self.text(f"run {first} --out {out}", 1)
            del self.environment["BROKEN"]
            runs = self.json(f"run {last} --out {out}")["runs"]
            page = self.dashboard(out)
            self.assertEqual(page["judgement"]["kind"], "failed")
            self.assertNotEqual(page["failures"][0]["status"], "gone")
            self.expect(f"merge {out}", 1, "failed")
            again = self.json("merge out --out again", 1)
            self.assertEqual(again["runs"], runs)
            self.assertTrue((self.folder / again["failures"][0]["case"]).is_file())
        self.know("sound", "each put counts once")
        self.expect("merge other --known known.toml", 0, "held")

    def test_fresh_seeds_follow_those_that_failed_before(self) -> None:
        [failure] = self.json("run --bug counts_twice --seeds 50", 1)["failures"]
        again = self.json("run --bug counts_twice --jobs 1", 1)
        self.assertEqual((again["runs"], again["failures"][0]["seed"]), (1, failure["seed"]))

    def test_results_of_the_first_release_open_whole(self) -> None:
        store = self.folder / "derail-out/results.sqlite"
        store.parent.mkdir()
        shutil.copy(Path(__file__).with_name("results-version-1.sqlite"), store)
        written = store.read_bytes()
        columns = "name, bug, runs, events, digest, cpu_seconds"
        before = [self.query(f"SELECT {columns} FROM targets"), self.query("SELECT * FROM causes")]
        self.assertEqual(self.dashboard()["failures"][0]["scenario"], "broadcast")
        self.assertEqual(self.json("merge derail-out --out merged", 1)["runs"], before[0][-1][2])
        self.assertEqual(store.read_bytes(), written)

        self.text("run sound --seeds 20")
        self.assertEqual(self.query("PRAGMA user_version"), [(4,)])
        self.assertEqual(self.query(f"SELECT {columns} FROM targets")[:-1], before[0])
        self.assertEqual([row[:-1] for row in self.query("SELECT * FROM causes")], before[1])
        self.assertEqual(self.query("SELECT verdict FROM verdicts WHERE place = 0"),
                         [("held",), ("proved_nothing",), ("failed",), ("held",)])
