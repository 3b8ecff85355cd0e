import java.nio.IntBuffer;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.*;

/** Uploads 10, 11, 12, 13 over 1, 2, 3, 4, and adds 1 to each. The JVM opens the loader itself. */
public class Bump {
    static final String SOURCE =
        "__kernel void bump(__global int *a) {\n"
        + "    int i = get_global_id(0);\n"
        + "    a[i] += 1;\n"
        + "}\n";

    static IntBuffer ints(int... values) {
        return BufferUtils.createIntBuffer(values.length).put(values).flip();
    }

    public static void main(String[] arguments) throws Exception {
        CL.create();
        String wanted = System.getenv().getOrDefault("PYOPENCL_CTX", "").toLowerCase();
        CLPlatform platform = CLPlatform.getPlatforms().stream()
            .filter(it -> it.getInfoString(CL10.CL_PLATFORM_NAME).toLowerCase().contains(wanted))
            .findFirst().get();
        CLDevice device = platform.getDevices(CL10.CL_DEVICE_TYPE_ALL).get(0);
        CLContext context = CLContext.create(platform, java.util.List.of(device), null);
        CLCommandQueue queue = CL10.clCreateCommandQueue(context, device, 0, null);
        CLMem buffer =
            CL10.clCreateBuffer(context, CL10.CL_MEM_COPY_HOST_PTR, ints(1, 2, 3, 4), null);
        CL10.clEnqueueWriteBuffer(queue, buffer, CL10.CL_TRUE, 0, ints(10, 11, 12, 13), null, null);

        CLProgram program = CL10.clCreateProgramWithSource(context, SOURCE, null);
        Util.checkCLError(CL10.clBuildProgram(program, device, "", null));
        CLKernel kernel = CL10.clCreateKernel(program, "bump", null);
        kernel.setArg(0, buffer);
        PointerBuffer size = BufferUtils.createPointerBuffer(1).put(0, 4);
        CL10.clEnqueueNDRangeKernel(queue, kernel, 1, null, size, null, null, null);

        IntBuffer result = ints(0, 0, 0, 0);
        CL10.clEnqueueReadBuffer(queue, buffer, CL10.CL_TRUE, 0, result, null, null);
        System.out.println(result.get(0) + " " + result.get(3));
    }
}
