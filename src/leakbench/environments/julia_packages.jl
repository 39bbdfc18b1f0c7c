# The Julia side of julia_packages.py: `reach SECONDS`, or `add NAME,UUID,VERSION,TREE...`.
import Downloads, Pkg

function reach(seconds)
    server = Pkg.pkg_server()
    server === nothing && return  # the user has chosen git instead
    reply = Downloads.request("$server/registries"; timeout=parse(Int, seconds), throw=false)
    # A private server answers 401 until Pkg has logged in.
    reply isa Downloads.Response && reply.status in (200, 401) && return
    host = match(r"//(?:[^/]*@)?([^/:]+)", server)[1]
    error(replace(reply.message, host => "<server>"))
end

function add(wanted...)
    packages = split.(wanted, ',')
    Pkg.add([
        Pkg.PackageSpec(; name=String(name), uuid=Base.UUID(uuid), version=VersionNumber(version))
        for (name, uuid, version, _) in packages
    ])
    installed = Pkg.dependencies()
    for (name, uuid, version, tree) in packages
        found = installed[Base.UUID(uuid)].tree_hash
        if !isempty(tree) && found != tree
            error("$name $version has the tree hash $found, and the lock says $tree")
        end
    end
    # Or the workload's `using` would compile them, and be charged for it.
    Pkg.precompile()
end

ENV["JULIA_PKG_PRECOMPILE_AUTO"] = "0"  # the hashes are checked first
try
    (ARGS[1] == "reach" ? reach : add)(ARGS[2:end]...)
catch failure
    println(stderr, sprint(showerror, failure))
    exit(1)
end
