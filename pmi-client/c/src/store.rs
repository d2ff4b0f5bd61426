//! The key-value store and service names.

use std::ffi::c_int;
use std::sync::Arc;

use muster_pmi_client::{Client, Limits};

use crate::arguments::{Out, Text};
use crate::session::client;
use crate::status::{Code, Result, entry};

const MAX_PORT_NAME: c_int = 1024;

fn give_limit(length: Out<c_int>, choose: fn(Limits) -> usize) -> c_int {
    entry(|| length.set(choose(client()?.limits()).try_into().unwrap_or(c_int::MAX)))
}

/// The client, if `kvs_name` is its store.
fn client_of(kvs_name: Text<'_>) -> Result<Arc<Client>> {
    let client = client()?;
    match kvs_name.get("kvsname")? {
        name if name == client.kvs_name() => Ok(client),
        name => {
            Err(Code::InvalidArg
                .because(format!("{name:?} is not the name from PMI_KVS_Get_my_name")))
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn PMI_KVS_Get_name_length_max(length: Out<c_int>) -> c_int {
    give_limit(length, |limits| limits.kvs_name)
}

#[unsafe(no_mangle)]
extern "C" fn PMI_KVS_Get_key_length_max(length: Out<c_int>) -> c_int {
    give_limit(length, |limits| limits.key)
}

#[unsafe(no_mangle)]
extern "C" fn PMI_KVS_Get_value_length_max(length: Out<c_int>) -> c_int {
    give_limit(length, |limits| limits.value)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PMI_KVS_Get_my_name(kvs_name: Out<u8>, length: c_int) -> c_int {
    // SAFETY: `length` is the length of that buffer.
    entry(|| unsafe { kvs_name.set_text(client()?.kvs_name(), length) })
}

#[unsafe(no_mangle)]
extern "C" fn PMI_KVS_Put(kvs_name: Text<'_>, key: Text<'_>, value: Text<'_>) -> c_int {
    entry(|| Ok(client_of(kvs_name)?.put(key.get("key")?, value.get("value")?)?))
}

/// The barrier publishes puts, so there is nothing to do but check the name.
#[unsafe(no_mangle)]
extern "C" fn PMI_KVS_Commit(kvs_name: Text<'_>) -> c_int {
    entry(|| client_of(kvs_name).map(drop))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PMI_KVS_Get(
    kvs_name: Text<'_>,
    key: Text<'_>,
    value: Out<u8>,
    length: c_int,
) -> c_int {
    entry(|| {
        let (client, key) = (client_of(kvs_name)?, key.get("key")?);
        let found = client
            .get(key)?
            .ok_or_else(|| Code::Fail.because(format!("no value has the key {key:?}")))?;
        // SAFETY: `length` is the length of that buffer.
        unsafe { value.set_text(&found, length) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn PMI_Publish_name(service: Text<'_>, port: Text<'_>) -> c_int {
    entry(|| Ok(client()?.publish_name(service.get("service")?, port.get("port")?)?))
}

#[unsafe(no_mangle)]
extern "C" fn PMI_Unpublish_name(service: Text<'_>) -> c_int {
    entry(|| Ok(client()?.unpublish_name(service.get("service")?)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PMI_Lookup_name(service: Text<'_>, port: Out<u8>) -> c_int {
    entry(|| {
        let (client, service) = (client()?, service.get("service")?);
        let absent = || Code::Fail.because(format!("the service {service:?} is not published"));
        let found = client.lookup_name(service)?.ok_or_else(absent)?;
        // SAFETY: `pmi.h` asks for a buffer of `PMI_MAX_PORT_NAME` bytes.
        unsafe { port.set_text(&found, MAX_PORT_NAME) }
    })
}
