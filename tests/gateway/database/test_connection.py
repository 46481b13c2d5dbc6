import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from fixtures.bench import Bench, detected, encrypted, home_packets, stored
from fixtures.programs import free_port

from earmark import EarmarkError
from earmark.gateway.database import schema
from earmark.gateway.database.connection import FILE, Store
from earmark.gateway.database.sensors import enrol


def test_the_migrations_give_the_schema(each_bench):
    with each_bench.store.read() as db:
        assert compare_metadata(MigrationContext.configure(db), schema.metadata) == []


def test_sensors_enrolled_at_once_get_their_own_numbers(each_bench):
    with ThreadPoolExecutor(4) as pool:
        keys = list(pool.map(lambda name: enrol(each_bench.store, name), "abcdefgh"))
    assert sorted(key.sensor for key in keys) == list(range(1, 9))


def test_a_failed_commit_leaves_no_key_file(bench, tmp_path):
    @sa.event.listens_for(bench.store.engine, "commit")
    def fail(_):
        if (tmp_path / "hall.key").exists():
            raise EarmarkError("the disk is full")

    with pytest.raises(EarmarkError, match="full"):
        bench.enrol(out=tmp_path / "hall.key")
    assert not (tmp_path / "hall.key").exists()


def test_only_the_owner_can_read_anything(tmp_path):
    umask = os.umask(0)
    try:
        with Store(data := tmp_path / "data") as store:
            enrol(store, "hall", out=data / "hall.key")
            modes = {path.name: path.stat().st_mode & 0o777 for path in (data, *data.iterdir())}
    finally:
        os.umask(umask)
    assert modes.pop("data") == 0o700
    assert modes.keys() >= {"hall.key", FILE, f"{FILE}-wal", f"{FILE}-shm"}
    assert set(modes.values()) == {0o600}


def test_a_newer_store_is_left_alone(tmp_path):
    Store(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / FILE)) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(EarmarkError, match="newer than this earmark"):
        Store(tmp_path)


def test_a_file_that_is_no_database_is_named_and_kept(tmp_path):
    (tmp_path / FILE).write_bytes(content := b"notes " * 500)
    with pytest.raises(EarmarkError, match=f"{FILE}: file is not a database"):
        Store(tmp_path)
    assert (tmp_path / FILE).read_bytes() == content


def test_a_fault_does_not_show_the_password(tmp_path):
    with pytest.raises(EarmarkError, match="refused") as fault:
        Store(tmp_path, f"postgresql://me:hush@127.0.0.1:{free_port()}/db?password=hush")
    assert "hush" not in str(fault.value)


def test_it_works_behind_pgbouncer(postgresql, tmp_path):
    with postgresql.pgbouncer() as url, Store(tmp_path, url) as store:
        bench = Bench(store)
        key = bench.enrol()
        bench.send(encrypted(key, home_packets()), batch=8)
        assert stored(store, key) == detected(home_packets())
