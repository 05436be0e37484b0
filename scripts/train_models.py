"""Make the shipped models from folders of clean footage: python scripts/train_models.py PICTURES CLIPS WORK [RUN...]

Each run leaves WORK/RUN.arf, and is skipped if that is there. With no RUN named, all are done, and then the finished
models go into the package, as by the runs ship-adaptive, ship-classic and ship-dgcrf. Runs
that do not start from one another can be given to several processes.
"""

import os
import subprocess
import sys
from pathlib import Path

from arf_core.engines.model_file import Model, load_model, save_model

SHIPPED = Path(__file__).resolve().parent.parent / "models" / "arf_models"
RUNS = {
    "noise": ("blank", "--model noise --steps 30000"),
    "noise-b": ("noise", "--model noise --steps 16000 --seed 1"),
    "still-1": ("noise-b", "--model still --iterations 1 --steps 8000"),
    "still-2": ("noise-b", "--model still --iterations 2 --steps 20000"),
    "still-3": ("noise-b", "--model still --iterations 3 --steps 12000"),
    "still-4": ("noise-b", "--model still --iterations 4 --steps 25000"),
    "video-2": ("noise-b", "--model video --iterations 2 --steps 60000"),
    "video-2b": ("video-2", "--model video --iterations 2 --steps 24000 --seed 1"),
    "noise-c": ("video-2b", "--model noise --steps 12000 --seed 2"),
    "video-2c": ("noise-c", "--model video --iterations 2 --steps 24000 --seed 4"),
    "noise-d": ("video-2c", "--model noise --steps 12000 --seed 5"),
    "noise-e": ("noise-d", "--model noise --steps 10000 --seed 7"),
    "video-1": ("noise-e", "--model video --iterations 1 --steps 30000"),
    "video-2d": ("noise-e", "--model video --iterations 2 --steps 28000 --seed 6"),
    "video-2e": ("video-2d", "--model video --iterations 2 --steps 26000 --seed 9"),
    "video-3": ("video-2e", "--model video --iterations 3 --steps 9000 --seed 2"),
    "video-4": ("noise-e", "--model video --iterations 4 --steps 30000 --seed 3"),
    "video-4b": ("video-4", "--model video --iterations 4 --steps 11000 --seed 8"),
    "coordinate": (None, "--method coordinate"),
    "classic-1": ("coordinate", "--model classic --iterations 1 --steps 3000"),
    "classic-all": (None, "--model classic"),
    "dgcrf": (None, "--model dgcrf"),
}
"""The run that each starts from, and its options for `arf train`."""
PARTS = {
    "adaptive": {
        "noise-d": "noise/still/",
        "noise-e": "noise/video/",
        "video-1": "1/",
        "video-3": "3/",
        "video-2e": "2/",
        "video-4b": "4/",
        **{f"still-{count}": f"{count}/still/" for count in (1, 2, 3, 4)},
    },
    "classic": {"classic-all": "", "classic-1": ()},
    "dgcrf": {"dgcrf": ""},
}
"""For each shipped model, the runs that it is made of, and how the names of their arrays begin."""
# Memory that is handed back after each step is faulted in again by the next, which doubles its time.
ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": str(10**9), "MALLOC_TRIM_THRESHOLD_": str(2 * 10**9)}


def train(pictures: str, clips: str, work: Path, name: str) -> None:
    (start, options), out = RUNS[name], work / f"{name}.arf"
    if not out.exists():
        folders = [pictures, clips] if name.startswith(("noise", "still", "video")) else [pictures]
        arguments = [*folders, out, *options.split(), *(["--start", work / f"{start}.arf"] if start else [])]
        command = [sys.executable, "-c", "from arf_app.cli import main; raise SystemExit(main())", "train", *arguments]
        subprocess.check_call(command, env=os.environ | ENVIRONMENT)


def assemble(work: Path, name: str) -> None:
    models = {run: load_model(str(work / f"{run}.arf")) for run in PARTS[name]}
    arrays, records = {}, []
    for run, prefixes in PARTS[name].items():
        arrays |= {key: array for key, array in models[run].arrays.items() if key.startswith(prefixes)}
        records += [record for record in models[run].training["runs"] if record not in records]
    if name == "classic":  # its arrays hold every count of iterations, and the first comes from a run of its own
        for key, array in arrays.items():
            array[:, 0] = models["classic-1"].arrays[key][:, 0]
    save_model(Model(name, arrays, {"runs": records}), SHIPPED / f"{name}.arf")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    pictures, clips, folder, *names = sys.argv[1:]
    (work := Path(folder)).mkdir(exist_ok=True)
    save_model(Model("adaptive", {}, {}), work / "blank.arf")
    for name in names or [*RUNS, "ship-adaptive", "ship-classic", "ship-dgcrf"]:
        if name.startswith("ship-"):
            assemble(work, name.removeprefix("ship-"))
        else:
            train(pictures, clips, work, name)
