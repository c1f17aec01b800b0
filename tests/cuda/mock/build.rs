//! Building the mock and each kernel for the host, and checking what NVRTC made of a kernel.

use std::{
    cell::{Cell, RefCell},
    ffi::{CStr, CString, c_char},
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    panic,
    path::{Path, PathBuf},
    process::{self, Command},
    ptr,
    sync::LazyLock,
    thread,
};

thread_local! {
    /// Text to replace in the next kernels of this thread, to show that the stand-in notices.
    pub static SABOTAGE: Cell<Option<[&'static str; 2]>> = const { Cell::new(None) };
    static LAST_BUILT: RefCell<CString> = RefCell::default();
}

/// The shared library that g++ makes of `source`. It is kept for later runs.
fn library(source: &str, flags: &[&str]) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (source, flags).hash(&mut hasher);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cuda");
    let path = folder.join(format!("{:016x}.so", hasher.finish()));
    if !path.exists() {
        fs::create_dir_all(&folder).unwrap();
        let own = format!("{}-{:?}", process::id(), thread::current().id());
        let [input, output] =
            ["cpp", "part"].map(|end| path.with_extension(format!("{own}.{end}")));
        fs::write(&input, source).unwrap();
        let mut command = Command::new("g++");
        command.args(["-std=c++17", "-shared", "-fPIC", "-pipe", "-o"]).args([&output, &input]);
        let result = command.args(flags).output().expect("the stand-in for a GPU needs g++");
        assert!(result.status.success(), "{}", String::from_utf8_lossy(&result.stderr));
        fs::rename(output, &path).unwrap();
        fs::remove_file(input).unwrap();
    }
    path
}

/// Once this is loaded, its name is what cudarc finds when it asks for the driver.
pub static DRIVER: LazyLock<String> = LazyLock::new(|| {
    let parts = [include_str!("mock.h"), include_str!("threads.cpp"), include_str!("driver.cpp")];
    let source = parts.concat().replace("#include \"mock.h\"", "");
    // The fortified `longjmp` refuses to change stacks.
    let flags =
        ["-O1", "-U_FORTIFY_SOURCE", "-fcf-protection=none", "-Wl,-soname,libcuda.so", "-ldl"];
    library(&source, &flags).to_str().unwrap().into()
});

/// The same library under NVRTC's name.
pub fn compiler() -> PathBuf {
    library("", &["-Wl,-soname,libnvrtc.so", "-Wl,--no-as-needed", &DRIVER])
}

pub fn kernel(source: &str) -> PathBuf {
    let entry = r#"
        extern "C" const unsigned long argument_bytes = sizeof(Parameters);
        extern "C" void enter(const void* argument) { assign(*(const Parameters*)argument); }"#;
    let flags = [
        // Unoptimised, each access in the source is one report.
        "-O0",
        "-fsanitize=thread",
        "--param=tsan-instrument-func-entry-exit=0",
        // Undefined behaviour, which a GPU may treat otherwise, ends the test with SIGILL.
        "-fsanitize=signed-integer-overflow,shift,integer-divide-by-zero,float-cast-overflow,bounds",
        "-fsanitize-undefined-trap-on-error",
        "-ffp-contract=off",
        "-fno-exceptions",
        "-nostdlib",
        "-Wl,-Bsymbolic",
        &DRIVER,
        "-lm",
        "-lc",
    ];
    library(&[include_str!("device.h"), source, entry].concat(), &flags)
}

/// The stand-in shows what the source means. This checks that NVRTC has kept to it.
fn check_ptx(ptx: &str, source: &str) {
    let formula = source.lines().find(|line| line.starts_with("#define FORMULA")).unwrap();
    let words =
        ptx.lines().filter_map(|line| line.split_whitespace().find(|w| !w.starts_with('@')));
    for word in words {
        let parts: Vec<_> = word.split('.').collect();
        let has = |part| parts.contains(&part);
        let real = has("f32") || has("f64");
        let fault = match parts[0] {
            _ if has("ftz") || has("approx") || has("full") => "is inexact",
            _ if has("local") => "keeps registers in memory",
            "fma" | "mad" if real && !source.contains("fmaf(a, b, c)") => "is contracted",
            // The assembler may contract those that name no rounding.
            "add" | "sub" | "mul" if real && !has("rn") && !has("rz") => "may be contracted",
            "div" | "rem" if !real && !source.contains("(T)(a / b)") => "divides an index",
            "ld" | "st" if !["global", "shared", "param"].into_iter().any(has) => {
                "has no address space"
            }
            _ => continue,
        };
        panic!("`{word}` {fault}, in the kernel for {formula}");
    }
}

pub extern "C" fn build(
    source: *const c_char,
    options: *const c_char,
    ptx: *const c_char,
) -> *const c_char {
    // SAFETY: the mock passes three strings that outlive the call.
    let [source, options, ptx] =
        [source, options, ptx].map(|text| unsafe { CStr::from_ptr(text) }.to_str().unwrap());
    let built = panic::catch_unwind(|| {
        assert!(options.contains("--fmad=false"), "{options}");
        assert!(options.contains("=sm_90 ") || options.contains("=compute_"), "{options}");
        if let Some(folder) = std::env::var_os("AXISFUSE_CUDA_DUMP") {
            let name = kernel(source).file_name().unwrap().to_owned();
            fs::write(Path::new(&folder).join(&name).with_extension("cu"), source).unwrap();
            fs::write(Path::new(&folder).join(&name).with_extension("ptx"), ptx).unwrap();
        }
        check_ptx(ptx, source);
        let Some([old, new]) = SABOTAGE.get() else { return kernel(source) };
        assert!(source.contains(old), "the kernel has no `{old}`");
        kernel(&source.replace(old, new))
    });
    built.map_or(ptr::null(), |path| {
        LAST_BUILT.set(CString::new(path.to_str().unwrap()).unwrap());
        LAST_BUILT.with_borrow(|path| path.as_ptr())
    })
}
