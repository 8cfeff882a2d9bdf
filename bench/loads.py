"""Programs that each lean on one part of derail's kernel. Usage: loads.py LOAD NUMBER..."""

import mmap
import os
import socket
import sys

MIB, PAGE, PORT = 1 << 20, 4096, 9


def sink() -> None:
    server = socket.create_server(("", PORT))
    while True:
        with server.accept()[0] as connection:
            while connection.recv(MIB):
                pass


def send(size: int, writes: int) -> None:
    connection, data = socket.create_connection(("sink", PORT)), bytes(size)
    for _ in range(writes):
        connection.sendall(data)
    connection.shutdown(socket.SHUT_WR)
    connection.recv(1)


def filled_file(mebibytes: int) -> int:
    file, data = os.open("file", os.O_RDWR | os.O_CREAT), b"x" * MIB
    for _ in range(mebibytes):
        os.write(file, data)
    os.fsync(file)
    return file


def scattered(mebibytes: int, count: int) -> list[int]:
    return [number * 7919 * PAGE % (mebibytes * MIB) for number in range(count)]


def read_back(mebibytes: int) -> None:
    file = filled_file(mebibytes)
    for number in range(mebibytes):
        assert len(os.pread(file, MIB, number * MIB)) == MIB


def read_map(mebibytes: int, commits: int) -> None:
    """Writes to the file and reads through a map, as LMDB and etcd do."""
    file = filled_file(mebibytes)
    view = mmap.mmap(file, 0, prot=mmap.PROT_READ)
    for offset in scattered(mebibytes, commits):
        os.pwrite(file, b"\1", offset)
        os.fsync(file)
        assert view[offset] == 1


def write_map(mebibytes: int, commits: int) -> None:
    view = mmap.mmap(filled_file(mebibytes), 0)
    for offset in scattered(mebibytes, commits):
        view[offset] = 1
        view.flush()


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
