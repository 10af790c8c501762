package io.blocklane.internal.verbs.rdmacore;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.AioAbi;
import io.blocklane.internal.os.C;
import io.blocklane.internal.os.Errno;
import io.blocklane.internal.os.Libc;
import io.blocklane.internal.os.NbdNetlink;
import io.blocklane.internal.os.PollSet;
import io.blocklane.internal.verbs.Tools;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AbiTest {
    private static final String PRELUDE = """
            #define _GNU_SOURCE
            #include <errno.h>
            #include <fcntl.h>
            #include <poll.h>
            #include <stddef.h>
            #include <stdio.h>
            #include <linux/aio_abi.h>
            #include <sys/socket.h>
            #include <linux/genetlink.h>
            #include <linux/nbd-netlink.h>
            #include <linux/sockios.h>
            #include <sys/ioctl.h>
            #include <sys/mman.h>
            #include <sys/resource.h>
            #include <sys/stat.h>
            #include <sys/syscall.h>
            #include <sys/uio.h>
            #include <infiniband/verbs.h>
            #include <rdma/rdma_cma.h>
            #define SAME_OFFSET(a, b, f) (offsetof(struct a, f) == offsetof(struct b, f) ? (long) offsetof(struct a, f) : -1)
            """;

    @Test
    void everyNativeConstantMatchesTheInstalledHeaders(@TempDir Path directory) throws Exception {
        Tools.requirePrograms("gcc");
        Tools.require(Files.exists(Path.of("/usr/include/rdma/rdma_cma.h")), "the headers of librdmacm-dev");
        StringBuilder program = new StringBuilder(PRELUDE).append("int main(void) {\n");
        List<String> expected = new ArrayList<>();
        for (Field constant : constants()) {
            String name = constant.getDeclaringClass().getSimpleName() + "." + constant.getName();
            C origin = constant.getAnnotation(C.class);
            assertThat(origin).as("the C expression of %s", name).isNotNull();
            constant.setAccessible(true);
            expected.add(name + " " + constant.getLong(null));
            program.append("printf(\"%s %%ld\\n\", (long) (%s));\n".formatted(name, origin.value()));
        }
        Files.writeString(directory.resolve("abi.c"), program.append("}\n"));

        Process run = new ProcessBuilder("sh", "-c", "gcc -o abi abi.c && ./abi")
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .start();

        assertThat(run.inputReader(UTF_8).lines()).isNotEmpty().containsExactlyElementsOf(expected);
    }

    @Test
    void noBindingHasTheSixthArgumentThatJnrFfiGarbles() {
        assertThat(Stream.of(Libc.class, LibIbverbs.class, LibRdmacm.class)
                        .flatMap(library -> Stream.of(library.getMethods())))
                .isNotEmpty()
                .allMatch(method -> method.getParameterCount() <= 5);
    }

    private static List<Field> constants() {
        return Stream.concat(
                        Stream.of(Abi.class.getDeclaredClasses()),
                        Stream.of(Libc.class, Errno.class, PollSet.class, AioAbi.class, NbdNetlink.Abi.class))
                .flatMap(holder -> Stream.of(holder.getDeclaredFields()))
                .filter(field -> Modifier.isStatic(field.getModifiers())
                        && field.getType().isPrimitive())
                .toList();
    }
}
