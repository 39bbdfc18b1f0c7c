// Runs a Scala workload, `object Workload`, in lockstep with the harness.
// Compiled with the workload by the pin's own compiler, so it keeps to Scala 2.11 and Java 8.
package leakbench

import java.io._
import java.lang.management.ManagementFactory
import java.lang.reflect.{InvocationTargetException, Method}
import java.nio.file.{Files, Paths}

import scala.collection.JavaConverters._

import com.sun.jna.{Function, Memory}

/** Bytes in use in C allocators, where JNI libraries leak. Java 8 cannot call C without JNA. */
private object Malloc {
  private val LazyAndOnlyIfLoaded = Int.box(0x1 | 0x4)
  private val mallinfo2 = Function.getFunction("c", "mallinfo2")
  private val buffer = new Memory(80)
  private val wordSize = new Memory(8)
  wordSize.setLong(0, 8)

  /** Copies of jemalloc inside libraries loaded by now; TensorFlow 1 keeps tensor data in one. */
  private val jemallocs: List[Function] = {
    def call(name: String, arguments: AnyRef*) =
      Option(Function.getFunction("dl", name).invokePointer(arguments.toArray))
    val maps = Files.readAllLines(Paths.get("/proc/self/maps")).asScala.toList
    val paths = maps.filter(_.contains(".so")).map(_.dropWhile(_ != '/')).distinct
    val libraries = paths.flatMap(call("dlopen", _, LazyAndOnlyIfLoaded))
    libraries.flatMap(call("dlsym", _, "je_mallctl")).distinct.map(Function.getFunction(_))
  }

  private def inJemalloc(mallctl: Function): Long = {
    // Its statistics stand still until the epoch is written.
    mallctl.invokeInt(Array[AnyRef]("epoch", null, null, buffer, Long.box(8)))
    val query = Array[AnyRef]("stats.allocated", buffer, wordSize, null, Long.box(0))
    if (mallctl.invokeInt(query) == 0) buffer.getLong(0) else 0
  }

  private def inGlibc: Long = {
    // On x86-64 a large struct is returned through a hidden first argument.
    mallinfo2.invokeVoid(Array[AnyRef](buffer))
    buffer.getLong(32) + buffer.getLong(56) // hblkhd + uordblks
  }

  def inUse: Long = inGlibc + jemallocs.map(inJemalloc).sum
}

/** Live bytes, once the collector and the cleanup threads that it wakes have finished. */
private object Live {
  private val pools = ManagementFactory.getMemoryPoolMXBeans.asScala.toArray
    .filter(_.getType == java.lang.management.MemoryType.HEAP)
  private val MaxRounds = 20
  private val SettledBytes = 256
  private val ScratchPeriodMillis = 5000

  // The usage as the collection left it; the current usage includes fresh allocation buffers.
  def heap: Long = pools.map(_.getCollectionUsage.getUsed).sum

  /** One collection only queues finalizers and phantom references; what they free takes more. */
  def settle(): Unit = {
    var before = Long.MaxValue
    var calm = 0
    var rounds = 0
    while (calm < 2 && rounds < MaxRounds) {
      System.gc()
      System.runFinalization()
      Thread.sleep(2)
      val now = heap + Malloc.inUse
      calm = if (now > before - SettledBytes) calm + 1 else 0
      before = now
      rounds += 1
    }
  }

  /** HotSpot frees its scratch memory on a timer. A fall of megabytes mid-run would hide a leak. */
  def awaitScratchRelease(): Unit = {
    settle()
    val uptime = ManagementFactory.getRuntimeMXBean.getUptime
    Thread.sleep(ScratchPeriodMillis - uptime % ScratchPeriodMillis + 500)
  }
}

private class Loaded {
  private val module = Class.forName("Workload$").getField("MODULE$").get(null)

  private def find(name: String, arity: Int): Option[Method] =
    module.getClass.getMethods.find(m => m.getName == name && m.getParameterCount == arity)

  private def missing(signature: String): Nothing =
    throw new NoSuchMethodException(s"object Workload needs `def $signature`")

  private val stepMethod = find("step", 1).getOrElse(missing("step(state)"))
  private val countersMethod = find("counters", 1)
  private val setupMethod = find("setup", 0).getOrElse(missing("setup()"))
  private val state: AnyRef = setupMethod.invoke(module) match {
    case null if setupMethod.getReturnType == Void.TYPE => scala.runtime.BoxedUnit.UNIT
    case value => value
  }

  def step(): Unit = stepMethod.invoke(module, state)

  def counters: Iterable[(String, Double)] = countersMethod.map(_.invoke(module, state)) match {
    case None => Nil
    case Some(named: scala.collection.Map[_, _]) =>
      named.toList.map {
        case (name, value: Number) => (name.toString, value.doubleValue)
        case (name, value) => sys.error(s"counter '$name' is $value, which is not a number")
      }
    case Some(other) => sys.error(s"counters(state) must return a Map of numbers, not $other")
  }
}

object Probe {
  private def pipe(name: String) = "/dev/fd/" + System.getenv(s"LEAKBENCH_${name}_FD")

  private val commands = new BufferedReader(new FileReader(pipe("COMMANDS")))
  private val samples = new PrintStream(new FileOutputStream(pipe("SAMPLES")), true, "UTF-8")
  private var steps = 0L
  private var nanos = 0L
  // Given up when the workload fills the heap, so that the error can still be written.
  private var reserve = new Array[Byte](1 << 20)

  private def quote(text: String): String = "\"" + text.flatMap { c =>
    if (c < ' ' || c > '~' || c == '"' || c == '\\') "\\" + "u%04x".format(c.toInt) else c.toString
  } + "\""

  private def advance(workload: Loaded, count: Long, seconds: Double): Unit = {
    val start = System.nanoTime()
    val target = steps + count
    while (steps < target && System.nanoTime() - start < seconds * 1e9) {
      workload.step()
      steps += 1
    }
    nanos += System.nanoTime() - start
  }

  private def sample(workload: Loaded): Unit = {
    Live.settle()
    val (heap, native) = (Live.heap, Malloc.inUse)
    val counters = workload.counters.collect {
      case (name, value) if !value.isNaN && !value.isInfinite => s"${quote(name)}:$value"
    }
    samples.println(
      s"""{"event":"sample","step":$steps,"seconds":${nanos / 1e9},"heap":$heap,""" +
        s""""native":$native,"counters":{${counters.mkString(",")}}}"""
    )
  }

  private def describe(error: Throwable): String = error match {
    case _: InvocationTargetException | _: ExceptionInInitializerError if error.getCause != null =>
      describe(error.getCause)
    case _: ClassNotFoundException if error.getMessage == "Workload$" =>
      "the workload needs an `object Workload` outside any package"
    case _ =>
      val place = error.getStackTrace.find(_.getClassName.startsWith("Workload"))
      error.toString + place.fold("")(at => s" (${at.getFileName}:${at.getLineNumber})")
  }

  def main(arguments: Array[String]): Unit = {
    try {
      val workload = new Loaded
      Live.awaitScratchRelease()
      samples.println("""{"event":"ready"}""")
      var line = commands.readLine()
      while (line != null) {
        val Array(count, seconds) = line.trim.split(" ")
        advance(workload, count.toLong, seconds.toDouble)
        sample(workload)
        line = commands.readLine()
      }
    } catch {
      case error: Throwable =>
        reserve = null
        samples.println(s"""{"event":"error","message":${quote(describe(error))},"step":$steps}""")
        System.exit(1)
    }
    // The workload's own threads would keep the JVM alive.
    System.exit(0)
  }
}
