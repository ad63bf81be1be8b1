"""`follower memory`. It works on a store's files, and needs no ROS."""

import json
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from follower_ros.cli.parameters import Params
from follower_ros.core.settings import DEFAULT_STORE
from follower_ros.core.text import count, plain
from follower_ros.storage import inspection, transfer
from follower_ros.storage.memory_store import MemoryStore

app = typer.Typer(help="Look after a store: info, check, backup, export, import, reembed.")

Store = Annotated[Path, typer.Option(metavar="DIR", help="The store's folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_DEFAULT = Path(DEFAULT_STORE)
_PROBLEMS_SHOWN = 20


@app.callback()
def _unwind_when_terminated() -> None:
    # By default these end the process at once, and would leave a half-written copy behind.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda caught, _: sys.exit(128 + caught))


@app.command()
def info(store: Store = _DEFAULT, as_json: AsJson = False) -> None:
    """Say what a store holds."""
    facts = inspection.describe(store)
    lines = (plain(f"{name.replace('_', ' '):16}{value}") for name, value in facts.items())
    print(json.dumps(facts) if as_json else "\n".join(lines))


@app.command()
def check(store: Store = _DEFAULT, as_json: AsJson = False) -> None:
    """Verify every page, checksum and reference. Exits with 1 if anything is wrong."""
    problems = inspection.check(store)
    lines = problems[:_PROBLEMS_SHOWN] or ["The store is sound."]
    if len(problems) > _PROBLEMS_SHOWN:
        lines.append(f"And {len(problems) - _PROBLEMS_SHOWN} more.")
    print(json.dumps({"problems": problems}) if as_json else "\n".join(map(plain, lines)))
    raise typer.Exit(1 if problems else 0)


@app.command()
def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")], store: Store = _DEFAULT
) -> None:
    """Copy a store, also while the robot runs. The copy is a store too."""
    transfer.backup(store, folder)
    print(f"Backed up to {folder}.")


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="A new file.")],
    store: Store = _DEFAULT,
    named: Annotated[bool, typer.Option("--named", help="Leave out unnamed objects.")] = False,
    objects: Annotated[
        list[str] | None,
        typer.Option("--object", metavar="NAME", help="Only this object; may be repeated."),
    ] = None,
) -> None:
    """Write objects, answers, places and classes to one file, also while the robot runs."""
    exported = transfer.export(store, file, objects or (), named_only=named)
    print(f"Exported {count(exported, 'object')} to {file}.")


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="An exported file.")],
    store: Store = _DEFAULT,
    restore: Annotated[
        bool, typer.Option("--restore", help="Also bring back what was forgotten or undone here.")
    ] = False,
    same_map: Annotated[
        bool, typer.Option("--same-map", help="Both robots use one map, so bring the places too.")
    ] = False,
) -> None:
    """Merge an exported file into a store, also while the robot runs."""
    result = transfer.import_file(file, store, restore=restore, same_map=same_map)
    print(
        f"Imported {count(result.objects, 'object')} ({result.new_objects} new), "
        f"with {count(result.new_encounters, 'new encounter')}."
    )
    if result.left_out:
        print(
            f"Left out {count(result.left_out, 'object')} that this store had forgotten, undone "
            "or dropped. To bring them back, add --restore."
        )


@app.command()
def reembed(
    store: Store = _DEFAULT,
    backbone: Annotated[str | None, typer.Option(help="The new backbone.")] = None,
    input_size: Annotated[int | None, typer.Option(help="Its input size in pixels.")] = None,
    params: Params = None,
) -> None:
    """Convert a store to another embedder, keeping names, answers and classes.

    Stop the robot first. Without options, it converts to the default embedder.
    """
    from follower_ros.core.parameter_file import read_parameter_file
    from follower_ros.core.progress import track
    from follower_ros.storage.reembedding import reembed as convert
    from follower_ros.vision.camera_settings import EmbeddingSettings
    from follower_ros.vision.embedder import Embedder

    flags = {"backbone": backbone, "input_size": input_size}
    settings = read_parameter_file(params, "embedding", EmbeddingSettings(), **flags)
    inspection.describe(store)  # refuses a misspelt folder, where opening would make a new store
    with MemoryStore(store) as opened:
        embedder = Embedder(settings)
        done = convert(opened, embedder, lambda stale: track(stale, "Embedding", len(stale)))
    print(
        f"Embedded {count(done, 'encounter')} again. The store is now for {embedder.fingerprint}."
    )
