# Runs a Julia workload in lockstep with the harness. Works under `julia` and under juliacall.
module LeakbenchProbe

const CAPACITY = 1 << 16

"What the collector has done since `restart!`."
mutable struct Window
    start::Base.GC_Num
    const collected::Vector{Int64}  # per collection; sized once, so that it never reads as growth
    count::Int
    allocated::Int64
    live::Int64
    heap::Int64  # this and `native`: as the last collection left them
    native::Int64
end

const WINDOW = Window(Base.gc_num(), zeros(Int64, CAPACITY), 0, 0, 0, 0, 0)

"Bytes that the last collection left. `Base.gc_live_bytes` adds the garbage made since."
survivors() = ccall(:jl_gc_live_bytes, Int64, ())

@static if VERSION >= v"1.11"
    # Small objects only; the rest is in malloc's figure. On 1.12 `survivors` drifts upwards.
    heap_in_use() = ccall(:jl_gc_pool_live_bytes, Int64, ())
else
    # No figure leaves out the large objects that Julia takes from malloc, so those count twice.
    heap_in_use() = survivors()
end

function malloc_in_use()
    info = ccall(:mallinfo2, NTuple{10,Csize_t}, ())
    return Int64(info[5] + info[8])  # hblkhd + uordblks
end

# Julia keeps no history of sizes, and one call such as `using` spans many collections.
# This runs inside whatever allocation set off the collection, so it must not allocate.
function after_collection(::Cint)
    allocated, live = Base.gc_num().total_allocd, survivors()
    WINDOW.collected[WINDOW.count % CAPACITY + 1] =
        (allocated - WINDOW.allocated) - (live - WINDOW.live)
    WINDOW.count += 1
    WINDOW.allocated, WINDOW.live = allocated, live
    WINDOW.heap, WINDOW.native = heap_in_use(), malloc_in_use()
    return nothing
end

function restart!()
    WINDOW.start = Base.gc_num()
    WINDOW.count, WINDOW.allocated, WINDOW.live = 0, WINDOW.start.total_allocd, survivors()
    return nothing
end

function watch_collector()
    after_collection(Cint(0))
    callback = @cfunction(after_collection, Cvoid, (Cint,))
    ccall(:jl_gc_set_cb_post_gc, Cvoid, (Ptr{Cvoid}, Cint), callback, 1)
end

function churn(prefix::String)
    change = Base.GC_Diff(Base.gc_num(), WINDOW.start)
    sizes = sort!(WINDOW.collected[1:min(WINDOW.count, CAPACITY)])
    n = length(sizes)
    return Pair{String,Float64}[
        prefix * "collections" => WINDOW.count,
        prefix * "allocated_bytes" => change.allocd,
        prefix * "collections_per_gb" => WINDOW.count / (change.allocd / 1e9),
        prefix * "median_collected" => n == 0 ? NaN : (sizes[(n + 1) ÷ 2] + sizes[n ÷ 2 + 1]) / 2,
        prefix * "pause_seconds" => change.total_time / 1e9,
    ]
end

function quoted(text::AbstractString)
    plain(c) = isvalid(c) && c >= ' ' && c != '"' && c != '\\'
    escaped(c) = isvalid(c) ? "\\u" * string(UInt32(c); base=16, pad=4) : "?"
    return '"' * join(plain(c) ? c : escaped(c) for c in text) * '"'
end

function send(samples::IO, line::String)
    write(samples, line, '\n')
    flush(samples)
end

mutable struct Progress
    steps::Int
    nanos::UInt64
end

function advance!(progress::Progress, step, state, count::Int, seconds::Float64)
    @nospecialize step state
    start, target = time_ns(), progress.steps + count
    while progress.steps < target && time_ns() - start < seconds * 1e9
        step(state)
        progress.steps += 1
    end
    progress.nanos += time_ns() - start
    return nothing
end

function numbers(counters)
    for (name, value) in pairs(counters)
        value isa Real || error("counter '$name' is $(repr(value)), which is not a number")
    end
    return [string(name) => Float64(value) for (name, value) in pairs(counters)]
end

function collect_all()
    enabled = GC.enable(true)  # or a workload that turned it off would read as flat
    GC.gc()
    GC.gc()  # what the first one's finalizers let go
    GC.enable(enabled)
end

function sample(progress::Progress, counters, state, loading, forced::Bool)
    @nospecialize counters state
    forced && collect_all()
    memory = "\"heap\":$(WINDOW.heap),\"native\":$(WINDOW.native)"
    named = forced ? Pair{String,Float64}[] : [loading; churn("gc_")]
    counters === nothing || append!(named, numbers(counters(state)))
    fields = join(("$(quoted(name)):$value" for (name, value) in named if isfinite(value)), ',')
    return "{\"event\":\"sample\",\"step\":$(progress.steps),\"seconds\":$(progress.nanos / 1e9)," *
           "$memory,\"counters\":{$fields}}"
end

# Not `isdefined`, which sees imported names too: Base exports a `step` of its own.
defines(workload::Module, name::Symbol) = name in names(workload; all=true)

function serve(workload::Module, commands::IO, samples::IO, progress::Progress, loading)
    for name in (:setup, :step)
        defines(workload, name) || error("the workload needs a function `$name`")
    end
    step = workload.step
    counters = defines(workload, :counters) ? workload.counters : nothing
    # A forced collection resets the collector's pacing, which is what a churn case measures.
    forced = get(ENV, "LEAKBENCH_FORCE_GC", "1") != "0"
    # Compile the probe's own code now, or the first steps would be charged for it.
    advance!(progress, step, nothing, 0, 0.0)
    sample(progress, nothing, nothing, loading, false)
    state = workload.setup()
    send(samples, "{\"event\":\"ready\"}")
    restart!()
    for line in eachline(commands)
        count, seconds = split(line)
        advance!(progress, step, state, parse(Int, count), parse(Float64, seconds))
        send(samples, sample(progress, counters, state, loading, forced))
    end
end

function describe(error, trace, path::String)
    error isa LoadError && return describe(error.error, trace, path)
    frames = filter(frame -> string(frame.file) == path, stacktrace(trace))
    place = isempty(frames) ? "" : " ($(basename(path)):$(frames[1].line))"
    return sprint(showerror, error) * place
end

function main(path::String)
    pipe(name) = fdio(parse(Int, ENV["LEAKBENCH_$(name)_FD"]))
    commands, samples, progress = pipe("COMMANDS"), pipe("SAMPLES"), Progress(0, 0)
    try
        workload = Core.eval(Main, :(module Workload end))
        watch_collector()
        churn("")
        restart!()
        Base.include(workload, path)
        Base.invokelatest(serve, workload, commands, samples, progress, churn("load_gc_"))
        return 0
    catch error
        message = quoted(Base.invokelatest(describe, error, catch_backtrace(), path))
        send(samples, "{\"event\":\"error\",\"message\":$message,\"step\":$(progress.steps)}")
        return 1
    end
end

end

if abspath(PROGRAM_FILE) == @__FILE__
    exit(LeakbenchProbe.main(ARGS[1]))
end
