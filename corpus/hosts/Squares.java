// One launch from the JVM, which loads OpenCL with dlopen, through LWJGL 2.

import static org.lwjgl.opencl.CL10.*;

import java.nio.IntBuffer;
import java.util.List;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.*;

public class Squares {
    static final int COUNT = 64;
    static final String SOURCE =
        "kernel void squares(global int *out) {\n"
        + "    int i = get_global_id(0);\n"
        + "    out[i] = i * i;\n"
        + "}\n";

    public static void main(String[] arguments) throws Exception {
        CL.create();
        CLPlatform platform = CLPlatform.getPlatforms().get(0);
        List<CLDevice> devices = platform.getDevices(CL_DEVICE_TYPE_ALL);
        CLContext context = CLContext.create(platform, devices, null, null, null);
        CLCommandQueue queue = clCreateCommandQueue(context, devices.get(0), 0, null);
        CLProgram program = clCreateProgramWithSource(context, SOURCE, null);
        Util.checkCLError(clBuildProgram(program, devices.get(0), "", null));

        CLMem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, 4 * COUNT, null);
        CLKernel kernel = clCreateKernel(program, "squares", null);
        kernel.setArg(0, out);
        PointerBuffer size = BufferUtils.createPointerBuffer(1).put(0, COUNT);
        Util.checkCLError(clEnqueueNDRangeKernel(queue, kernel, 1, null, size, null, null, null));

        IntBuffer squares = BufferUtils.createIntBuffer(COUNT);
        Util.checkCLError(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, squares, null, null));
        System.out.println(squares.get(7) + " " + squares.get(COUNT - 1));
    }
}
