# A model of workload.jl that needs no package: a large live heap, then many small temporaries.
const LIVE_MB = parse(Int, get(ENV, "LIVE_MB", "300"))
const GARBAGE_PER_KEPT = parse(Int, get(ENV, "GARBAGE_PER_KEPT", "4"))
const DROPPED = Ref(Float32[])

kilobyte() = zeros(Float32, 236)

# Stands for `using`: the heap grows slowly, among garbage.
const PACKAGES = map(1:LIVE_MB * 1000) do _
    foreach(_ -> DROPPED[] = kilobyte(), 1:GARBAGE_PER_KEPT)
    kilobyte()
end

# Stands for the FFJORD call: a 10-to-10 tanh layer under out-of-place RK4.
function step((; weight, bias, batch))
    f(u) = tanh.(weight * u .+ bias)
    u, h = batch, 0.01f0
    for _ in 1:100
        k1 = f(u)
        k2 = f(u + h / 2 * k1)
        k3 = f(u + h / 2 * k2)
        k4 = f(u + h * k3)
        u += h / 6 * (k1 + 2k2 + 2k3 + k4)
    end
    return u
end

function setup()
    state = (weight=fill(0.1f0, 10, 10), bias=zeros(Float32, 10), batch=ones(Float32, 10, 3))
    foreach(_ -> step(state), 1:3000)  # until the collector has adjusted to the new heap
    return state
end
