//! The pages under a new host array, whose faults cost more than the copy that fills it.
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
pub fn ask_for_huge_pages(data: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = data.as_ptr().align_offset(HUGE_PAGE);
    let Some(pages) = data.get_mut(start..).filter(|rest| rest.len() >= HUGE_PAGE) else { return };
    let (bytes, advice) = (pages.len() / HUGE_PAGE * HUGE_PAGE, rustix::mm::Advice::LinuxHugepage);
    // SAFETY: the pages lie within `data`, and this hint leaves their content as it is.
    let _ = unsafe { rustix::mm::madvise(pages.as_mut_ptr().cast(), bytes, advice) };
}

#[cfg(not(target_os = "linux"))]
pub fn ask_for_huge_pages(_: &mut [u8]) {}
