# The Julia side of julia_packages.py: `reach SECONDS`, `install ORDER` or `solve ORDER`.
import Downloads, Pkg, TOML

const PROJECT_FILES = ("JuliaProject.toml", "Project.toml")

function reach(seconds)
    server = Pkg.pkg_server()
    server === nothing && error("JULIA_PKG_SERVER is empty.")
    reply = Downloads.request("$server/registries"; timeout=parse(Int, seconds), throw=false)
    # A private server answers 401 until Pkg has logged in.
    reply isa Downloads.Response && reply.status in (200, 401) && return
    error(reply.message)
end

function write_toml(path, table)
    mkpath(dirname(path))
    open(io -> TOML.print(io, table; sorted=true), path, "w")
end

function read_project(folder)
    files = filter(isfile, joinpath.(folder, PROJECT_FILES))
    return isempty(files) ? nothing : TOML.parsefile(files[1])
end

"Where Julia looks for this release."
function home(package)
    slug = Base.version_slug(Base.UUID(package["uuid"]), Base.SHA1(package["tree"]))
    return joinpath(DEPOT_PATH[1], "packages", package["name"], slug)
end

function download_source(package)
    name, uuid, version, tree = (package[key] for key in ("name", "uuid", "version", "tree"))
    println("downloading $name $version")
    mkpath(dirname(home(package)))
    try
        Pkg.PlatformEngines.download_verify_unpack(
            "$(Pkg.pkg_server())/package/$uuid/$tree", nothing, home(package); quiet_download=true
        )
    catch failure
        error("the server did not give $name $version ($tree): $(sprint(showerror, failure))")
    end
    found = bytes2hex(Pkg.GitTools.tree_hash(home(package)))
    found == tree || error("$name $version has the tree hash $found, and the lock says $tree")
end

function place(from, to)
    mkpath(dirname(to))
    isdir(to) || cp(from, to; follow_symlinks=true)
end

"Pkg downloads no artifact whose folder exists, whichever platform it then picks."
function replace_binaries(package, from)
    file = joinpath(home(package), "Artifacts.toml")
    isfile(file) || error("$(package["name"]) has no binaries to substitute")
    folder = joinpath(DEPOT_PATH[1], "substitutes", package["name"])
    place(from, folder)
    mkpath(joinpath(DEPOT_PATH[1], "artifacts"))
    for builds in values(TOML.parsefile(file)), build in vcat(builds)
        link = joinpath(DEPOT_PATH[1], "artifacts", build["git-tree-sha1"])
        islink(link) || symlink(folder, link)
    end
end

"What a manifest says of a package's dependencies, from the package's own project file."
function relations(project)
    entry = Dict{String,Any}("deps" => collect(String, keys(get(project, "deps", Dict()))))
    if VERSION >= v"1.9" && haskey(project, "weakdeps")
        setdiff!(entry["deps"], keys(project["weakdeps"]))
        entry["weakdeps"] = project["weakdeps"]
        entry["extensions"] = get(project, "extensions", Dict())
    end
    return entry
end

function manifest(packages)
    entries = Dict{String,Any}()
    for package in packages
        project = read_project(home(package))
        entry = project === nothing ? Dict{String,Any}("deps" => get(package, "deps", String[])) :
                relations(project)
        entry["uuid"], entry["version"] = package["uuid"], package["version"]
        entry["git-tree-sha1"] = package["tree"]
        entries[package["name"]] = entry
    end
    pending = collect(keys(entries))
    while !isempty(pending)
        user = pop!(pending)
        for name in setdiff(entries[user]["deps"], keys(entries))
            project = read_project(joinpath(Sys.STDLIB, name))
            project === nothing && error("$user needs $name, which the lock lacks; pin it again")
            entries[name] = merge(relations(project), Dict("uuid" => project["uuid"]))
            push!(pending, name)
        end
    end
    # Pkg cannot read an empty list.
    listed = Dict(name => [filter(!isempty ∘ last, entry)] for (name, entry) in entries)
    return Dict("julia_version" => string(VERSION), "manifest_format" => "2.0", "deps" => listed)
end

"Pkg wants every package registered. A registry with no versions leaves it nothing to choose."
function write_registry(packages)
    listed = Dict(p["uuid"] => Dict("name" => p["name"], "path" => p["name"]) for p in packages)
    registry = Dict("name" => "Lock", "uuid" => string(Base.UUID(1)), "packages" => listed)
    write_toml(joinpath(DEPOT_PATH[1], "registries", "Lock", "Registry.toml"), registry)
end

"As `Pkg.build` would, but in the locked project: that resolves an environment of its own."
function run_build_script(package)
    script = joinpath(home(package), "deps", "build.jl")
    isfile(script) && run(Cmd(`$(Base.julia_cmd()) $script`; dir=dirname(script)))
end

function install(path)
    order = TOML.parsefile(path)
    packages = order["packages"]
    given = Dict((s["package"], s["part"]) => s["folder"] for s in order["substitutes"])
    for package in packages
        source, binaries = (get(given, (package["name"], p), "") for p in ("source", "binaries"))
        isempty(source) ? download_source(package) : place(source, home(package))
        isempty(binaries) || replace_binaries(package, binaries)
    end
    project = Base.active_project()
    write_toml(project, Dict("deps" => Dict(p["name"] => p["uuid"] for p in packages)))
    write_toml(joinpath(dirname(project), "Manifest.toml"), manifest(packages))
    write_registry(packages)
    Pkg.instantiate()  # the artifacts, which each package names by hash
    foreach(run_build_script, packages)
    # Or the workload's `using` would compile them, and be charged for it.
    Pkg.precompile(; strict=true)
    Pkg.precompile(; strict=true)  # the first pass can leave an extension out of date
    write("mismatches.txt", cholmod_mismatch(project))
end

"conda-forge links Julia to its own SuiteSparse, which may not be the one Julia was written for."
function cholmod_mismatch(project)
    used = TOML.parsefile(joinpath(dirname(project), "Manifest.toml"))["deps"]
    haskey(used, "SparseArrays") || return ""
    cholmod = @eval (import SuiteSparse; SuiteSparse.CHOLMOD)
    linked = zeros(Cint, 3)
    Base.invokelatest(cholmod.cholmod_version, linked)
    linked[1] == cholmod.BUILD_VERSION.major && return ""
    return "CHOLMOD $(join(linked, '.')) from conda-forge, where this Julia expects " *
           "$(cholmod.BUILD_VERSION).\n"
end

function spec(text)
    name, version = split(text * "@", '@')
    isempty(version) && return Pkg.PackageSpec(; name=String(name))
    return Pkg.PackageSpec(; name=String(name), version=VersionNumber(version))
end

"Resolve against the registry. The only verb that does, and only `leakbench pin` uses it."
function solve(path)
    order = TOML.parsefile(path)
    wanted = [spec(text) for text in order["wanted"]]
    held = [spec(text) for text in order["held"]]
    try
        Pkg.add(Pkg.PackageSpec[wanted; held])
        isempty(held) || Pkg.rm([package.name for package in held])
    catch failure
        failure isa Pkg.Resolve.ResolverError && !isempty(held) || rethrow()
        Pkg.add([spec(text) for text in order["wanted"]])
    end
    packages = [
        Dict(
            "name" => found.name,
            "version" => string(found.version),
            "uuid" => string(uuid),
            "tree" => found.tree_hash,
            "deps" => read_project(found.source) === nothing ?
                      sort!(collect(keys(found.dependencies))) : String[],
        ) for (uuid, found) in Pkg.dependencies() if found.tree_hash !== nothing
    ]
    write_toml(abspath("solved.toml"), Dict("packages" => packages))
end

ENV["JULIA_PKG_PRECOMPILE_AUTO"] = "0"
try
    Dict("reach" => reach, "install" => install, "solve" => solve)[ARGS[1]](ARGS[2])
catch failure
    host = match(r"//(?:[^/]*@)?([^/:]+)", something(Pkg.pkg_server(), ""))
    message = sprint(showerror, failure)
    println(stderr, host === nothing ? message : replace(message, host[1] => "<server>"))
    exit(1)
end
