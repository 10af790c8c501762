package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Uploads an image from a pipe. A pipe ends in the same way whether its producer has finished or died, so this class
 * checks the length as far as it can, and fails before the upload ends. The server then leaves the volume as it was.
 *
 * @param expectedBytes null if the user gave no size
 */
record PipedImage(InputStream in, @Nullable Long expectedBytes, Output output) implements AdminClient.Body {
    @Override
    public void writeTo(OutputStream upload) throws IOException {
        long length = in.transferTo(upload);
        String ending = "the pipe ended after " + length + " bytes, ";
        if (expectedBytes == null && length % ImageFormat.SECTOR != 0) {
            output.warn(ending + "which is no whole number of sectors, so the program that wrote it may have failed");
        } else if (expectedBytes != null && length != expectedBytes) {
            throw new IOException(ending + "and --size says " + expectedBytes + ". Nothing was imported");
        }
    }
}
