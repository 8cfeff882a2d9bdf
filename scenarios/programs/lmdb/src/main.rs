//! Serves the `kv` workload from an embedded LMDB. Usage: lmdb-client sync|no-sync

use json::{object, JsonValue};
use lmdb::{Database, Environment, EnvironmentFlags, Transaction, WriteFlags};
use std::{env, error::Error, io, path::Path};

fn perform(store: &Environment, table: Database, request: &JsonValue) -> lmdb::Result<JsonValue> {
    let key = request["key"].to_string();
    let mut transaction = store.begin_rw_txn()?;
    let current = match transaction.get(table, &key) {
        Ok(bytes) => json::parse(&String::from_utf8_lossy(bytes)).expect("a stored number"),
        Err(lmdb::Error::NotFound) => JsonValue::Null,
        Err(error) => return Err(error),
    };
    let (reply, next) = match request["op"].as_str() {
        Some("get") => return Ok(current),
        Some("cas") if current != request["from"] => return Ok(false.into()),
        Some("cas") => (true.into(), &request["to"]),
        _ => (JsonValue::Null, &request["value"]),
    };
    if !next.is_null() {
        transaction.put(table, &key, &next.dump(), WriteFlags::empty())?;
    } else if !current.is_null() {
        transaction.del(table, &key, None)?;
    }
    transaction.commit()?;
    Ok(reply)
}

// An error ends the program. That leaves its request in doubt, and derail starts it again.
fn main() -> Result<(), Box<dyn Error>> {
    let mut flags = EnvironmentFlags::empty();
    flags.set(EnvironmentFlags::NO_SYNC, env::args().any(|word| word == "no-sync"));
    let store = Environment::new().set_flags(flags).open(Path::new("/data"))?;
    let table = store.open_db(None)?;
    for line in io::stdin().lines() {
        println!("{}", object! { ok: perform(&store, table, &json::parse(&line?)?)? });
    }
    Ok(())
}
