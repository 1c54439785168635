package dev.gemmgrid.integration

import java.nio.charset.StandardCharsets.ISO_8859_1
import org.apache.xbean.asm9.{ClassReader, Handle, Opcodes, Type}
import org.apache.xbean.asm9.tree._
import scala.collection.mutable
import scala.jdk.CollectionConverters._
import scala.util.Using

/** Resolves what a class refers to as the JVM would, but all at once and without running it. */
final class Linker(classPath: ClassLoader) {
  private val classes = mutable.Map.empty[String, Option[ClassNode]]

  /** What would end in a `LinkageError`. Names are internal ones, with slashes. */
  def problemsOf(name: String): Seq[String] = {
    val node = find(name).getOrElse(sys.error(s"$name is not on the class path"))
    val methods = node.methods.asScala.toSeq
    val declared = supertypes(node).map(Type.getObjectType) ++
      methods.map(method => Type.getType(method.desc)) ++
      node.fields.asScala.map(field => Type.getType(field.desc))
    val used = methods.flatMap(checkedInstructions).flatMap(problemsOfInstruction)
    (declared.flatMap(missingClasses) ++ used ++ unimplemented(node)).distinct.map(s"$name: " + _)
  }

  /** The names of a class's methods that code outside gemmgrid and the JDK calls as overrides. */
  def overridesOf(name: String): Set[String] = {
    val inherited = lineage(name)
      .filterNot(node => node.name.startsWith("dev/gemmgrid/") || node.name.startsWith("java/"))
      .flatMap(_.methods.asScala)
      .filterNot(method => has(method.access, Opcodes.ACC_PRIVATE | Opcodes.ACC_STATIC))
      .map(method => method.name + method.desc)
      .toSet
    methodsOf(name).filter(own => inherited(own.name + own.desc)).map(_.name).toSet - "<init>"
  }

  /** The descriptors among which reflection would choose. */
  def publicMethods(owner: String, name: String): Seq[String] = lineage(owner)
    .flatMap(_.methods.asScala)
    .filter(method => method.name == name && has(method.access, Opcodes.ACC_PUBLIC))
    .map(_.desc)

  def methodsOf(name: String): Seq[MethodNode] = find(name).toSeq.flatMap(_.methods.asScala)

  /** A class file or another resource as text, in which its string constants can be found. */
  def textOf(resource: String): String = Option(classPath.getResourceAsStream(resource))
    .fold("")(Using.resource(_)(bytes => new String(bytes.readAllBytes(), ISO_8859_1)))

  /** Code that catches `NoSuchMethodError` has its own answer to a method that a preset lacks. */
  private def checkedInstructions(method: MethodNode): Seq[AbstractInsnNode] = {
    val code = method.instructions
    val guarded = method.tryCatchBlocks.asScala
      .filter(_.`type` == "java/lang/NoSuchMethodError")
      .flatMap(block => code.indexOf(block.start) until code.indexOf(block.end))
    code.asScala.toSeq.filter {
      case call: MethodInsnNode if call.owner.startsWith("org/bytedeco/") =>
        !guarded.contains(code.indexOf(call))
      case _ => true
    }
  }

  private def problemsOfInstruction(instruction: AbstractInsnNode): Seq[String] =
    instruction match {
      case call: MethodInsnNode =>
        missingMember(call.owner, call.name, call.desc) ++ wrongKind(call.owner, call.itf)
      case field: FieldInsnNode          => missingMember(field.owner, field.name, field.desc)
      case use: TypeInsnNode             => missingClasses(Type.getObjectType(use.desc))
      case load: LdcInsnNode             => problemsOfConstant(load.cst)
      case lambda: InvokeDynamicInsnNode =>
        (Type.getType(lambda.desc) +: lambda.bsmArgs.toSeq).flatMap(problemsOfConstant)
      case _ => Nil
    }

  private def problemsOfConstant(constant: Any): Seq[String] = constant match {
    case named: Type    => missingClasses(named)
    case handle: Handle => missingMember(handle.getOwner, handle.getName, handle.getDesc)
    case _              => Nil
  }

  private def missingClasses(named: Type): Seq[String] = named.getSort match {
    case Type.METHOD =>
      (named.getReturnType +: named.getArgumentTypes.toSeq).flatMap(missingClasses)
    case Type.ARRAY                                         => missingClasses(named.getElementType)
    case Type.OBJECT if find(named.getInternalName).isEmpty =>
      Seq(s"no class ${named.getClassName}")
    case _ => Nil
  }

  private def missingMember(owner: String, name: String, descriptor: String): Seq[String] = {
    def declares(node: ClassNode) =
      node.methods.asScala.exists(method => method.name == name && method.desc == descriptor) ||
        node.fields.asScala.exists(field => field.name == name && field.desc == descriptor)
    // The JDK is the same on both sides, and its arrays and handles have no fixed descriptors.
    val isJdk = owner.startsWith("[") || owner.startsWith("java/")
    val candidates = if (name == "<init>") find(owner).toSeq else lineage(owner)
    if (isJdk || candidates.exists(declares)) Nil else Seq(s"no member $owner.$name $descriptor")
  }

  private def wrongKind(owner: String, isInterfaceCall: Boolean): Option[String] = find(owner)
    .filter(node => has(node.access, Opcodes.ACC_INTERFACE) != isInterfaceCall)
    .map(node => s"${node.name} changed between class and interface")

  private def unimplemented(node: ClassNode): Seq[String] =
    if (has(node.access, Opcodes.ACC_ABSTRACT)) Nil
    else {
      val (wanted, present) = lineage(node.name)
        .flatMap(_.methods.asScala)
        // Only a trait's own equals calls this, and a Java class inherits Object's instead.
        .filterNot(_.name.endsWith("$$super$equals"))
        .partition(method => has(method.access, Opcodes.ACC_ABSTRACT))
      def signatures(methods: Seq[MethodNode]) = methods.map(method => method.name + method.desc)
      signatures(wanted).filterNot(signatures(present).toSet).map("no implementation of " + _)
    }

  private def lineage(name: String): Seq[ClassNode] =
    find(name).toSeq.flatMap(node => node +: supertypes(node).flatMap(lineage))

  private def supertypes(node: ClassNode): Seq[String] =
    Option(node.superName).toSeq ++ node.interfaces.asScala

  private def has(access: Int, flag: Int): Boolean = (access & flag) != 0

  private def find(name: String): Option[ClassNode] = classes.getOrElseUpdate(
    name,
    Option(classPath.getResourceAsStream(s"$name.class")).map { bytes =>
      val node = new ClassNode
      Using.resource(bytes)(new ClassReader(_).accept(node, ClassReader.SKIP_DEBUG))
      node
    }
  )
}
