//! The part of libfabric's binary interface that is used, under its own names.
//!
//! A structure that the library allocates stops after the last field that matters here, and a
//! function that is never called is a `usize`. A test holds [`assumptions`] against the headers.

#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_int, c_void};
use std::mem::offset_of;

macro_rules! declare {
    (
        $(const $constant:ident: $kind:ty = $value:expr;)*
        $(struct $name:ident { $($field:ident: $type:ty,)* })*
    ) => {
        $(pub const $constant: $kind = $value;)*
        $(#[repr(C)] pub struct $name { $(pub $field: $type,)* })*

        /// C expressions, each with the value that it must have.
        pub fn assumptions() -> Vec<(String, u64)> {
            let mut all = vec![$((stringify!($constant).to_owned(), $constant as u64),)*];
            $($(
                let (name, field) = (stringify!($name), stringify!($field).trim_start_matches("r#"));
                all.push((format!("offsetof(struct {name}, {field})"), offset_of!($name, $field) as u64));
                all.push((format!("sizeof(((struct {name} *)0)->{field})"), size_of::<$type>() as u64));
            )*)*
            // These are allocated here, so they must be whole.
            let whole = [
                ("fi_av_attr", size_of::<fi_av_attr>()),
                ("fi_cq_attr", size_of::<fi_cq_attr>()),
                ("fi_cq_msg_entry", size_of::<fi_cq_msg_entry>()),
                ("fi_cq_err_entry", size_of::<fi_cq_err_entry>()),
                ("fi_context2", size_of::<fi_context2>()),
            ];
            all.extend(whole.map(|(name, size)| (format!("sizeof(struct {name})"), size as u64)));
            all
        }
    };
}

type Any = *mut c_void;

declare! {
    const FI_MSG: u64 = 1 << 1;
    const FI_RECV: u64 = 1 << 10;
    const FI_SEND: u64 = 1 << 11;
    const FI_TRANSMIT_COMPLETE: u64 = 1 << 27;
    const FI_REMOTE_COMM: u64 = 1 << 52;
    const FI_CONTEXT2: u64 = 1 << 52;
    const FI_CONTEXT: u64 = 1 << 59;
    const FI_ORDER_SAS: u64 = 1 << 8;
    const FI_ADDR_UNSPEC: u64 = u64::MAX;
    const FI_SOCKADDR: u32 = 1;
    const FI_SOCKADDR_IN: u32 = 2;
    const FI_SOCKADDR_IN6: u32 = 3;
    const FI_EP_RDM: c_int = 3;
    const FI_THREAD_DOMAIN: c_int = 3;
    const FI_PROGRESS_MANUAL: c_int = 2;
    const FI_RM_ENABLED: c_int = 2;
    const FI_MR_LOCAL: c_int = 1 << 2;
    const FI_MR_VIRT_ADDR: c_int = 1 << 4;
    const FI_MR_ALLOCATED: c_int = 1 << 5;
    const FI_MR_PROV_KEY: c_int = 1 << 6;
    const FI_MR_ENDPOINT: c_int = 1 << 9;
    const FI_CQ_FORMAT_MSG: c_int = 2;
    const FI_WAIT_NONE: c_int = 0;
    const FI_WAIT_FD: c_int = 3;
    const FI_GETWAIT: c_int = 5;
    const FI_ENABLE: c_int = 6;
    const FI_EAGAIN: isize = libc::EAGAIN as isize;
    const FI_ENODATA: isize = libc::ENODATA as isize;
    const FI_EAVAIL: isize = 259;

    struct fi_info {
        next: *mut fi_info,
        caps: u64,
        mode: u64,
        addr_format: u32,
        src_addrlen: usize,
        dest_addrlen: usize,
        src_addr: Any,
        dest_addr: Any,
        handle: Any,
        tx_attr: *mut fi_tx_attr,
        rx_attr: *mut fi_rx_attr,
        ep_attr: *mut fi_ep_attr,
        domain_attr: *mut fi_domain_attr,
        fabric_attr: *mut fi_fabric_attr,
    }
    struct fi_tx_attr { caps: u64, mode: u64, op_flags: u64, msg_order: u64, }
    struct fi_rx_attr { caps: u64, mode: u64, op_flags: u64, msg_order: u64, }
    struct fi_ep_attr { r#type: c_int, protocol: u32, protocol_version: u32, max_msg_size: usize, }
    struct fi_domain_attr {
        domain: Any,
        name: *const c_char,
        threading: c_int,
        control_progress: c_int,
        data_progress: c_int,
        resource_mgmt: c_int,
        av_type: c_int,
        mr_mode: c_int,
    }
    struct fi_fabric_attr { fabric: Any, name: *const c_char, prov_name: *const c_char, }
    struct fi_av_attr {
        r#type: c_int,
        rx_ctx_bits: c_int,
        count: usize,
        ep_per_node: usize,
        name: *const c_char,
        map_addr: Any,
        flags: u64,
    }
    struct fi_cq_attr {
        size: usize,
        flags: u64,
        format: c_int,
        wait_obj: c_int,
        signaling_vector: c_int,
        wait_cond: c_int,
        wait_set: Any,
    }
    struct fi_context2 { internal: [Any; 8], }
    struct fi_cq_msg_entry { op_context: Any, flags: u64, len: usize, }
    struct fi_cq_err_entry {
        op_context: Any,
        flags: u64,
        len: usize,
        buf: Any,
        data: u64,
        tag: u64,
        olen: usize,
        err: c_int,
        prov_errno: c_int,
        err_data: Any,
        err_data_size: usize,
    }

    struct fid { fclass: usize, context: Any, ops: *const fi_ops, }
    struct fi_ops {
        size: usize,
        close: unsafe extern "C" fn(*mut fid) -> c_int,
        bind: unsafe extern "C" fn(*mut fid, *mut fid, u64) -> c_int,
        control: unsafe extern "C" fn(*mut fid, c_int, Any) -> c_int,
    }

    struct fid_fabric { fid: fid, ops: *const fi_ops_fabric, }
    struct fi_ops_fabric {
        size: usize,
        domain: unsafe extern "C" fn(*mut fid_fabric, *mut fi_info, *mut *mut fid_domain, Any) -> c_int,
        passive_ep: usize,
        eq_open: usize,
        wait_open: usize,
        trywait: Option<unsafe extern "C" fn(*mut fid_fabric, *mut *mut fid, c_int) -> c_int>,
    }

    struct fid_domain { fid: fid, ops: *const fi_ops_domain, mr: *const fi_ops_mr, }
    struct fi_ops_domain {
        size: usize,
        av_open: unsafe extern "C" fn(*mut fid_domain, *mut fi_av_attr, *mut *mut fid_av, Any) -> c_int,
        cq_open: unsafe extern "C" fn(*mut fid_domain, *mut fi_cq_attr, *mut *mut fid_cq, Any) -> c_int,
        endpoint: unsafe extern "C" fn(*mut fid_domain, *mut fi_info, *mut *mut fid_ep, Any) -> c_int,
    }

    struct fid_mr { fid: fid, mem_desc: Any, }
    struct fi_ops_mr {
        size: usize,
        reg: unsafe extern "C" fn(*mut fid, Any, usize, u64, u64, u64, u64, *mut *mut fid_mr, Any) -> c_int,
    }

    struct fid_av { fid: fid, ops: *const fi_ops_av, }
    struct fi_ops_av {
        size: usize,
        insert: unsafe extern "C" fn(*mut fid_av, Any, usize, *mut u64, u64, Any) -> c_int,
    }

    struct fid_cq { fid: fid, ops: *const fi_ops_cq, }
    struct fi_ops_cq {
        size: usize,
        read: unsafe extern "C" fn(*mut fid_cq, *mut fi_cq_msg_entry, usize) -> isize,
        readfrom: usize,
        readerr: unsafe extern "C" fn(*mut fid_cq, *mut fi_cq_err_entry, u64) -> isize,
    }

    struct fid_ep { fid: fid, ops: Any, cm: *const fi_ops_cm, msg: *const fi_ops_msg, }
    struct fi_ops_cm {
        size: usize,
        setname: usize,
        getname: unsafe extern "C" fn(*mut fid, Any, *mut usize) -> c_int,
    }
    struct fi_ops_msg {
        size: usize,
        recv: unsafe extern "C" fn(*mut fid_ep, Any, usize, Any, u64, Any) -> isize,
        recvv: usize,
        recvmsg: usize,
        send: unsafe extern "C" fn(*mut fid_ep, Any, usize, Any, u64, Any) -> isize,
    }
}
