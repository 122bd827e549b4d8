//! `lib/modules`, read through the JDK's own libjimage.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libloading::os::unix::{Library, RTLD_LAZY};

type Open = unsafe extern "C" fn(*const c_char, *mut i32) -> *mut c_void;
type Close = unsafe extern "C" fn(*mut c_void);
type FindResource = unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char, *const c_char, *mut i64) -> i64;
type GetResource = unsafe extern "C" fn(*mut c_void, i64, *mut u8, i64) -> i64;

pub struct Image {
    file: *mut c_void,
    close: Close,
    find: FindResource,
    get: GetResource,
    _library: Library,
}

// SAFETY: libjimage only reads an open image, from any thread.
unsafe impl Send for Image {}
// SAFETY: as above.
unsafe impl Sync for Image {}

impl Image {
    pub fn open(java_home: &Path) -> Result<Image, Box<dyn std::error::Error>> {
        let path = java_home.join("lib/modules");
        let name = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the library is the JDK's, and these are the types in its jimage.hpp.
        unsafe {
            // It stays loaded, so that a later VM shares the mapping which the JDK opens through it and never closes.
            let file_name = java_home.join("lib").join(libloading::library_filename("jimage"));
            let library = Library::open(Some(file_name), RTLD_LAZY | libc::RTLD_NODELETE)?;
            let (close, find) = (*library.get(b"JIMAGE_Close\0")?, *library.get(b"JIMAGE_FindResource\0")?);
            let (open, get) = (*library.get::<Open>(b"JIMAGE_Open\0")?, *library.get(b"JIMAGE_GetResource\0")?);
            let file = open(name.as_ptr(), &mut 0);
            if file.is_null() {
                return Err(format!("{} is missing or damaged", path.display()).into());
            }
            Ok(Image { file, close, find, get, _library: library })
        }
    }

    pub fn read(&self, module: &[u8], resource: &[u8]) -> Option<Box<[u8]>> {
        const VERSION: &CStr = c"9.0";
        let (module, resource, mut size) = (CString::new(module).ok()?, CString::new(resource).ok()?, 0);
        // SAFETY: the image is open, and `get` fills the `size` bytes that it is given.
        unsafe {
            let location = (self.find)(self.file, module.as_ptr(), VERSION.as_ptr(), resource.as_ptr(), &mut size);
            if location == 0 {
                return None;
            }
            let mut bytes = Box::<[u8]>::new_uninit_slice(size as usize);
            ((self.get)(self.file, location, bytes.as_mut_ptr().cast(), size) == size).then(|| bytes.assume_init())
        }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: the image is open, and nothing refers into it.
        unsafe { (self.close)(self.file) };
    }
}
