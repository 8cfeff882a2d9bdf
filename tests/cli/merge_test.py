"""Shards, and joining them."""

import shutil
import signal

from harness import ProgramTest, essence

RUN = "run --bug two_causes --seed 5 --seeds 200"


class Merging(ProgramTest):
    def run_shards(self, line: str, count: int, status: int = 0) -> None:
        for index in range(count):
            self.text(f"{line} --shard {index}/{count} --out s{index}", status)

    def test_three_shards_equal_one_plain_run(self) -> None:
        self.run_shards(RUN, 3, 1)
        merged = self.json("merge s2 s0 s1 --out all", 1)
        self.assertEqual(essence(merged), essence(self.json(RUN, 1)))
        for index in range(3):
            shutil.rmtree(self.folder / f"s{index}")
        for failure in merged["failures"]:
            self.assertTrue((self.folder / failure["case"]).is_file())
            self.assertTrue((self.folder / failure["page"]).is_file())
        self.assertEqual(len(list(self.folder.glob("all/**/*.toml"))), len(merged["failures"]))

    def test_a_repeated_shard_counts_once(self) -> None:
        self.run_shards("run --seeds 20", 2)
        self.text("run --seeds 20 --shard 1/2 --out again")
        shutil.copytree(self.folder / "s0", self.folder / "copy")
        self.assertEqual(self.json("merge s0 s1 s1 again copy --out all")["runs"], 40)
        self.assertIn("counts once", self.text("merge all s1 --out more"))
        self.assertEqual(self.saved_runs("more"), 40)

    def test_a_missing_shard_is_named_and_can_come_late(self) -> None:
        self.run_shards("run --seeds 20", 3)
        self.refused("merge s0 s2 --out all", "shard 1/3 is missing")
        self.assertEqual(self.json("merge all s1 --out all")["runs"], 40)
        self.assertEqual(self.saved_runs("all"), 40)

    def test_an_unfinished_shard_is_named_and_gives_way_to_its_resumption(self) -> None:
        self.dawdle.touch()
        process = self.start_and_save("run sound --seeds 500", "whole")
        process.kill()
        self.finish(process, -signal.SIGKILL)
        self.refused("merge whole --out all", "shard 0/1 is unfinished")
        self.dawdle.unlink()
        self.text("run sound --seeds 500 --out whole")
        self.assertEqual(self.json("merge all whole --out all")["runs"], 500)

    def test_what_does_not_fit_is_refused(self) -> None:
        self.text("run sound --seeds 20 --out base")
        for other, phrase in (("--seed 19 --seeds 20", "overlap"), ("--seeds 10", "overlap"),
                              ("--seeds 20 --shard 1/2", "overlap"),
                              ("--seed 20 --seeds 20 --set puts=2", "settings")):
            self.text(f"run sound {other} --out other")
            self.refused("merge base other --out all", phrase)
        self.text("run sound --seed 20 --seeds 20 --out other")
        self.assertEqual(self.json("merge base other --out fits")["runs"], 40)
        self.query("UPDATE shards SET build = 'another'", "other")
        self.refused("merge base other --out all", "different builds")
        self.refused("merge base nowhere --out all", "nowhere holds no campaign")
        self.assertFalse((self.folder / "all").exists())

    def test_timed_shards_never_meet_even_in_one_folder(self) -> None:
        runs = sum(self.json(f"run --time 50ms --seed 0 --shard {i}/2")["runs"] for i in range(2))
        self.assertEqual(self.json("merge derail-out --out all")["runs"], runs)

    def test_slurm_names_the_shard(self) -> None:
        given = self.json("run --seeds 30 --shard 1/3")
        array = {"ID": "3", "MIN": "1", "MAX": "5", "STEP": "2", "COUNT": "3"}
        self.environment |= {f"SLURM_ARRAY_TASK_{key}": value for key, value in array.items()}
        self.assertEqual(essence(self.json("run --seeds 30 --out slurm")), essence(given))
        self.assertEqual(self.json("run --seeds 30 --shard 0/1")["runs"], 60)
        self.environment["SLURM_ARRAY_TASK_MAX"] = "9"
        self.refused("run --seeds 30", "--shard")
