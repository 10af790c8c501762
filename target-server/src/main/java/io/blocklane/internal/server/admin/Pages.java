package io.blocklane.internal.server.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Assembles self-contained HTML pages, which load nothing from elsewhere. */
public final class Pages {
    private static final String UPLOT = "/META-INF/resources/webjars/uplot/1.6.30/dist/";
    private static final Pattern SLOT = Pattern.compile("/\\*([A-Z]+)\\*/");

    private Pages() {}

    public static String chartStyle() throws IOException {
        return resource(Pages.class, UPLOT + "uPlot.min.css");
    }

    public static String chartScript() throws IOException {
        return resource(Pages.class, UPLOT + "uPlot.iife.min.js");
    }

    /** Fills the template's slots. A slot is a comment that contains the name of a part. */
    public static String fill(String template, Map<String, String> parts) {
        return SLOT.matcher(template)
                .replaceAll(slot -> Matcher.quoteReplacement(requireNonNull(parts.get(slot.group(1)))));
    }

    public static String resource(Class<?> beside, String name) throws IOException {
        try (InputStream in = requireNonNull(beside.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }
}
