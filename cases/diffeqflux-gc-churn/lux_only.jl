# The same layer on the same batch, without DiffEqFlux and its solver.
using Lux, Random

function setup()
    rng = Xoshiro(0)
    layer = Dense(10 => 10, tanh)
    parameters, layer_state = Lux.setup(rng, layer)
    return (; layer, parameters, layer_state, batch=rand(rng, Float32, 10, 3))
end

step(state) = state.layer(state.batch, state.parameters, state.layer_state)
