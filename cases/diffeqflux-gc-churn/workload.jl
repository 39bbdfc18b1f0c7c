# The report's three phases: loading this file, setup(), and the first step.
using DiffEqFlux
using Lux, OrdinaryDiffEq, Random

function setup()
    rng = Xoshiro(0)
    flow = FFJORD(Dense(10 => 10, tanh), (0.0f0, 1.0f0), (10,), Tsit5())
    parameters, layer_state = Lux.setup(rng, flow)
    return (; flow, parameters, layer_state, batch=rand(rng, Float32, 10, 3))
end

# The first call also compiles the solver, so its collections are counted apart from later ones.
step(state) = state.flow(state.batch, state.parameters, state.layer_state)
