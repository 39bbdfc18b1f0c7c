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

"What the collector did in one part of the run."
struct Phase
    count::Int
    sizes::Vector{Int64}
    allocated::Int64
    paused::Int64
end

function so_far()
    change, count = Base.GC_Diff(Base.gc_num(), WINDOW.start), WINDOW.count
    return Phase(count, WINDOW.collected[1:min(count, CAPACITY)], change.allocd, change.total_time)
end

together(a::Phase, b::Phase) =
    Phase(a.count + b.count, [a.sizes; b.sizes], a.allocated + b.allocated, a.paused + b.paused)

function churn(prefix::String, phase::Phase)
    sizes, n = sort(phase.sizes), length(phase.sizes)
    return Pair{String,Float64}[
        prefix * "collections" => phase.count,
        prefix * "allocated_bytes" => phase.allocated,
        prefix * "collections_per_gb" => phase.count / (phase.allocated / 1e9),
        prefix * "median_collected" => n == 0 ? NaN : (sizes[(n + 1) ÷ 2] + sizes[n ÷ 2 + 1]) / 2,
        prefix * "pause_seconds" => phase.paused / 1e9,
    ]
end

const STARTUP = Phase[]  # loading, setup() and the first step, as each ends

function end_phase!()
    push!(STARTUP, so_far())
    restart!()
end

function all_churn()
    named = Pair{String,Float64}[]
    later = so_far()
    for (prefix, phase) in zip(("load_gc_", "setup_gc_", "first_gc_"), STARTUP)
        append!(named, churn(prefix, phase))
    end
    if length(STARTUP) == 3
        append!(named, churn("startup_gc_", reduce(together, STARTUP)), churn("later_gc_", later))
        append!(named, churn("gc_", together(STARTUP[3], later)))
    end
    return named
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
        progress.steps == 1 && end_phase!()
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

function sample(progress::Progress, counters, state, forced::Bool)
    @nospecialize counters state
    forced && collect_all()
    memory = "\"heap\":$(WINDOW.heap),\"native\":$(WINDOW.native)"
    named = forced ? Pair{String,Float64}[] : all_churn()
    counters === nothing || append!(named, numbers(counters(state)))
    fields = join(("$(quoted(name)):$value" for (name, value) in named if isfinite(value)), ',')
    return "{\"event\":\"sample\",\"step\":$(progress.steps),\"seconds\":$(progress.nanos / 1e9)," *
           "$memory,\"counters\":{$fields}}"
end

# Not `isdefined`, which sees imported names too: Base exports a `step` of its own.
defines(workload::Module, name::Symbol) = name in names(workload; all=true)

"Julia puts what it had to compile anew in the first depot, which starts out empty."
function refuse_if_compiled()
    folder = joinpath(DEPOT_PATH[1], "compiled", "v$(VERSION.major).$(VERSION.minor)")
    packages = isdir(folder) ? setdiff(readdir(folder), readdir(Sys.STDLIB)) : String[]
    isempty(packages) || error(
        "Julia compiled $(join(packages, ", ")) again while loading, so the figures would not " *
        "be those of an installed package. Check `args`, or have the pin rebuilt.",
    )
end

function serve(workload::Module, commands::IO, samples::IO, progress::Progress)
    for name in (:setup, :step)
        defines(workload, name) || error("the workload needs a function `$name`")
    end
    step = workload.step
    counters = defines(workload, :counters) ? workload.counters : nothing
    # A forced collection resets the collector's pacing, which is what a churn case measures.
    forced = get(ENV, "LEAKBENCH_FORCE_GC", "1") != "0"
    forced || refuse_if_compiled()
    # Compile the probe's own code now, or the first steps would be charged for it.
    advance!(progress, step, nothing, 0, 0.0)
    sample(progress, nothing, nothing, false)
    restart!()
    state = workload.setup()
    end_phase!()
    send(samples, "{\"event\":\"ready\"}")
    for line in eachline(commands)
        count, seconds = split(line)
        steps, limit = parse(Int, count), parse(Float64, seconds)
        progress.steps == 0 && restart!()  # reading commands is no part of the first step
        advance!(progress, step, state, steps, limit)
        send(samples, sample(progress, counters, state, forced))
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
        end_phase!()  # to compile it
        empty!(STARTUP)
        restart!()
        Base.include(workload, path)
        end_phase!()
        Base.invokelatest(serve, workload, commands, samples, progress)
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
