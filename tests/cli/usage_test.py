"""Help, `list`, and what bad usage is told."""

import re

from harness import ProgramTest


class Usage(ProgramTest):
    def test_every_command_has_an_example(self) -> None:
        overview = self.text("--help")
        commands = re.findall(r"^  (\w+)  ", overview.partition("Commands:")[2], re.MULTILINE)
        self.assertLessEqual({"list", "run", "merge"}, set(commands))
        for command in commands:
            for page in (overview, self.text(f"{command} --help")):
                self.assertIn(f"{self.program} {command}", page.partition("Examples:")[2])

    def test_version_names_the_commit(self) -> None:
        self.assertRegex(self.text("--version"), r"^derail [\d.]+ \(commit \S+\)\n$")

    def test_list(self) -> None:
        listed = self.json("list")
        narrow, sound = listed["scenarios"]
        self.assertEqual([p["name"] for p in narrow["parameters"]], ["width", "puts"])
        self.assertEqual(sound["laws"], [{"name": "each put counts once", "kind": "always"}])
        self.assertEqual(sound["probes"], ["a put comes twice"])
        self.assertIn(("loop", "narrow"), [(b["name"], b["scenario"]) for b in listed["bugs"]])
        self.assertRegex(self.text("list"), r"counts_twice +counts a put that comes twice")
        self.assertNotIn("narrow", self.text("list SOUND"))

    def test_unknown_names_get_the_valid_ones(self) -> None:
        self.refused("", "name a command")
        self.refused("walk", "`walk`", "list, run")
        self.refused("list wide", "narrow, sound")
        self.refused("run wide", "narrow, sound")
        self.refused("run --bug wasp", "counts_twice", "segfault")
        self.refused("run --strategy luck", "uniform")
        self.refused("run --set depth=1", "puts")
        self.refused("run sound --set width=1", "puts")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_bad_values_name_their_option(self) -> None:
        for option in ("--seeds 0", "--seeds -1", "--seeds many", "--jobs 0", "--time 10",
                       "--time 0", "--shard 3/3", "--shard 1", "--shard 0/0", "--memory-limit 0",
                       "--junit .", "--seeds 1,5", "--memory-limit 2X", "--out -",
                       "--colour"):
            self.refused(f"run {option}", option.split()[0])
        self.refused(f"run --seed {2**53 - 1} --seeds 2", "2^53")
        self.refused("merge", "--out")
        (self.folder / "file").touch()
        self.refused("run --out file", "cannot keep results in `file`")

    def test_counts_and_sizes_are_read_as_people_type_them(self) -> None:
        result = self.json("run sound --seed 1,000 --seeds 0.02k --jobs 1e0 --memory-limit 2G")
        self.assertEqual((result["first_seed"], result["runs"]), (1000, 20))
        self.text("run sound --seeds 20 --set steps=1e6 --set puts=0.002k")

    def test_slurm_limits_the_jobs(self) -> None:
        self.environment["SLURM_CPUS_PER_TASK"] = "1"
        self.assertIn("with 1 job.", self.text("run sound --seeds 20"))

    def test_a_setting_goes_to_the_scenarios_that_have_it(self) -> None:
        plain, changed = (self.json(f"run --seeds 30 {more}")["scenarios"]
                          for more in ("", "--set width=3"))
        self.assertNotEqual(plain[0]["digest"], changed[0]["digest"])
        self.assertEqual(plain[1]["digest"], changed[1]["digest"])
