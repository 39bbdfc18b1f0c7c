import org.platanios.tensorflow.api._

// Types are left to inference, as tensors and outputs take a type parameter from 0.3.0.
object Workload {
  val mode = sys.env.getOrElse("MODE", "drop")

  def batch() = Tensor.ones(FLOAT32, Shape(16, 16))

  class Model {
    val sample = batch()
    val left = tf.identity(sample.toOutput)
    val right = tf.identity(sample.toOutput)
    val sum = tf.add(left, right)
    val session = Session()
  }

  def setup() = new Model

  def step(model: Model): Unit = {
    import model._
    if (mode == "reuse") {
      session.run(feeds = Map(left -> sample, right -> sample), targets = sum.op)
    } else {
      val (a, b) = (batch(), batch())
      val result = session.run(feeds = Map(left -> a, right -> b), fetches = sum)
      if (mode == "close") Seq(a, b, result).foreach(_.close())
    }
  }

  def counters(model: Model) = {
    val disposer = Class.forName("org.platanios.tensorflow.api.utilities.Disposer$")
    val field = disposer.getDeclaredFields.find(_.getName.endsWith("records")).get
    field.setAccessible(true)
    val records = field.get(disposer.getField("MODULE$").get(null))
    Map("disposer_records" -> records.asInstanceOf[java.util.Map[_, _]].size)
  }
}
