"""A key-value store on port 7000. A request is a line: `put KEY VALUE` or `get KEY`."""

import asyncio
import json
import os
import sys


def sync_folder() -> None:
    folder = os.open(".", os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def load() -> dict[str, str]:
    sync_folder()
    if not os.path.exists("table.json"):
        return {}
    with open("table.json") as file:
        return dict(json.load(file))


def save(table: dict[str, str]) -> None:
    with open("table.new", "w") as file:
        json.dump(table, file)
        file.flush()
        os.fsync(file.fileno())
    os.replace("table.new", "table.json")
    sync_folder()


def answer(words: list[str]) -> str:
    if words[0] == "get":
        return table.get(words[1], "none")
    table[words[1]] = words[2]
    try:
        save(table)
    except OSError as error:
        sys.exit(f"cannot save: {error}")
    return "ok"


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while (line := await reader.readline()).endswith(b"\n"):
        writer.write(answer(line.decode().split()).encode() + b"\n")
    writer.close()


async def main() -> None:
    server = await asyncio.start_server(serve, "0.0.0.0", 7000)
    await server.serve_forever()


table = load()
asyncio.run(main())
