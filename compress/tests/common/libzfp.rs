//! The reference implementation of ZFP, loaded from the peer `libzfp`.

use std::ffi::{CStr, CString, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use muster_compress::{Compression, Element};

type Object = *mut c_void;

pub struct Libzfp(Object);

/// Calls a function of the library, with these types.
macro_rules! call {
    ($library:expr, $name:literal($($argument:expr => $type:ty),*) -> $result:ty) => {
        std::mem::transmute::<Object, extern "C" fn($($type),*) -> $result>($library.symbol($name))(
            $($argument),*
        )
    };
}

impl Libzfp {
    pub fn load(prefix: &Path) -> Self {
        let path = prefix.join("lib/libzfp.so.1");
        let name = CString::new(path.clone().into_os_string().into_vec()).unwrap();
        // SAFETY: the name is a C string, and loading this library has no side effects.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) };
        assert!(!handle.is_null(), "cannot load {}", path.display());
        Self(handle)
    }

    /// The stream of whole blocks of data, as a field 4 elements wide.
    pub fn compress(&self, setting: Compression, element: Element, data: &[u8]) -> Vec<u8> {
        let mut stream = vec![0; 3 * data.len() + 64];
        let field = (data.as_ptr().cast_mut(), data.len());
        let len = self.run(true, setting, element, field, &mut stream);
        stream.truncate(len);
        stream
    }

    pub fn decompress(
        &self,
        setting: Compression,
        element: Element,
        stream: &[u8],
        out: &mut [u8],
    ) {
        // It reads whole words.
        let mut stream = [stream, &[0; 8]].concat();
        let field = (out.as_mut_ptr(), out.len());
        self.run(false, setting, element, field, &mut stream);
    }

    fn run(
        &self,
        compresses: bool,
        setting: Compression,
        element: Element,
        (data, data_len): (*mut u8, usize),
        stream: &mut [u8],
    ) -> usize {
        assert!(data.addr() % element.size() == 0 && data_len % (16 * element.size()) == 0);
        let kind = if element == Element::Float { 3 } else { 4 };
        let rows = data_len / element.size() / 4;
        // SAFETY: these are the signatures in zfp.h. The field is the caller's slice, which is
        // written only if it was mutable, and the stream has room for the worst case.
        unsafe {
            let bits = call!(self, c"stream_open"(stream.as_mut_ptr() => *mut u8, stream.len() => usize) -> Object);
            let zfp = call!(self, c"zfp_stream_open"(bits => Object) -> Object);
            let field = call!(self, c"zfp_field_2d"(data => *mut u8, kind => c_int, 4 => usize, rows => usize) -> Object);
            match setting {
                Compression::ZfpAccuracy(bound) => {
                    call!(self, c"zfp_stream_set_accuracy"(zfp => Object, bound => f64) -> f64);
                }
                Compression::ZfpPrecision(planes) => {
                    call!(self, c"zfp_stream_set_precision"(zfp => Object, planes => c_uint) -> c_uint);
                }
                Compression::ZfpRate(rate) => {
                    call!(self, c"zfp_stream_set_rate"(zfp => Object, rate => f64, kind => c_int, 2 => c_uint, 0 => c_int) -> f64);
                }
                _ => panic!("{setting} is not ZFP"),
            }
            let len = match compresses {
                true => call!(self, c"zfp_compress"(zfp => Object, field => Object) -> usize),
                false => call!(self, c"zfp_decompress"(zfp => Object, field => Object) -> usize),
            };
            call!(self, c"zfp_field_free"(field => Object) -> ());
            call!(self, c"zfp_stream_close"(zfp => Object) -> ());
            call!(self, c"stream_close"(bits => Object) -> ());
            assert_ne!(len, 0, "libzfp failed");
            len
        }
    }

    fn symbol(&self, name: &CStr) -> Object {
        // SAFETY: the handle is open, and the name is a C string.
        let address = unsafe { libc::dlsym(self.0, name.as_ptr()) };
        assert!(!address.is_null(), "libzfp lacks {name:?}");
        address
    }
}
