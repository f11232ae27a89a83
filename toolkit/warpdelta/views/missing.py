"""What a view says in place of data that was not recorded. Commands are in backticks."""

TIMES = (
    "There are no kernel times. Record them with `wd.measure` or `wd.record`, "
    "or load an export of Nsight Systems or Nsight Compute."
)
LAUNCHES = (
    "There are no single launches of this kernel: a summary export holds only totals. Record with "
    "`wd.measure`, or load what `nsys export --type sqlite` writes."
)
STALLS = (
    "There are no stall reasons for this kernel. Record them with `stalls=True`, or with "
    "`ncu --set full -o run PROGRAM`, then load run.ncu-rep or its raw page."
)
STALL_FAMILIES = (
    "The two sides counted stalls in different ways ({families}), which cannot be compared. "
    "Record both with the same options, such as `ncu --set full`."
)
WARP_CYCLES = (
    "Warp-cycles need the stall ratios and smsp__inst_issued.sum, which `ncu --set full` records."
)
LINES = (
    "There is no line information for this kernel. Compile with `-lineinfo` (not `-G`) and record "
    "with `stalls=True`. Or use `ncu --set full --import-source yes`, and load the .ncu-rep or its "
    "export with `--page source --print-source cuda,sass --csv`."
)
TIMELINE = (
    "There are no start times to draw: Nsight Compute and summary exports do not keep them. "
    "Record with `wd.measure` or `wd.record`, or with `nsys profile --trace cuda,nvtx` and load "
    "its SQLite export."
)
METRICS = (
    "There are no hardware metrics for this kernel. Record them with `stalls=True`, or with "
    "`ncu --set full -o run PROGRAM`, then load run.ncu-rep or its raw or details page."
)
CAUSES = (
    "Limits and causes need this kernel's hardware metrics. Record them with `stalls=True`, or "
    "with `ncu --set full --import-source yes -o run PROGRAM`, then load run.ncu-rep."
)
FINDINGS_LEFT_OUT = (
    "Findings and causes are here against the baseline and against the step before. For any other "
    "pair's, run `wd.compare` or `warpdelta compare` on the two."
)
CAUSES_LEFT_OUT = (
    "Of so many variants, causes are here for the kernels that changed most. "
    "`explore()` in Python shows them for every kernel."
)
ROOFLINE = (
    "A roofline needs each kernel's DRAM traffic and its count of floating-point operations, "
    "which this recording lacks. Record again with `stalls=True`, `warpdelta record --tool ncu` "
    "or `ncu --set full`, and load the .ncu-rep or its raw page."
)
RESOURCES = (
    "There is no compiler output. Get it with `wd.compile`, or load a cubin, a library or the log "
    "of `nvcc -Xptxas -v`."
)
OCCUPANCY = (
    "Occupancy needs this kernel's registers, block size and architecture. Give `wd.compile` or "
    "`wd.load` its `threads_per_block`."
)
RATES = (
    "There are no binned rates. Set `profile.rates` to a table with the columns rate, variable, "
    "low, high, passed and total."
)
