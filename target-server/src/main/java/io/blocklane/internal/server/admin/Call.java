package io.blocklane.internal.server.admin;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.databind.exc.ValueInstantiationException;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Names;
import io.vertx.ext.web.RoutingContext;
import java.io.ByteArrayInputStream;
import java.io.CharConversionException;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The arguments of one request. An invalid argument raises a {@link CatalogException} that names it. */
record Call(RoutingContext context) {
    /**
     * @param known the query parameters that the request may have
     */
    Call allowing(String... known) {
        for (String name : context.queryParams().names()) {
            if (!List.of(known).contains(name)) {
                throw CatalogException.invalid("the query has the unknown parameter " + Names.quote(name)
                        + "; the known ones are " + List.of(known));
            }
        }
        return this;
    }

    String name() {
        return context.pathParam("name");
    }

    @Nullable
    String query(String name) {
        return context.queryParams().get(name);
    }

    boolean flag(String name) {
        String value = Objects.requireNonNullElse(query(name), "false");
        if (!value.matches("true|false")) {
            throw CatalogException.invalid(name + " is true or false");
        }
        return Boolean.parseBoolean(value);
    }

    @Nullable
    Integer number(String name) {
        String value = query(name);
        if (value != null && !value.matches("\\d{1,9}")) {
            throw CatalogException.invalid(name + " is a whole number");
        }
        return value == null ? null : Integer.valueOf(value);
    }

    boolean hasBody() {
        return !context.body().isEmpty();
    }

    <T> T body(Class<T> type) throws IOException {
        return parse(
                Api.JSON.getFactory(),
                new ByteArrayInputStream(hasBody() ? context.body().buffer().getBytes() : new byte[0]),
                type);
    }

    /**
     * @param factory the parser factory, which sets the limits on the body
     */
    static <T> T parse(JsonFactory factory, InputStream stream, Class<T> type) throws IOException {
        String problem = "is not a JSON object";
        try (JsonParser parser = factory.createParser(stream)) {
            T body = Api.JSON.readValue(parser, type);
            if (body != null) {
                return body;
            }
        } catch (UnrecognizedPropertyException e) {
            problem = "has the unknown field " + Names.quote(e.getPropertyName()) + "; the known ones are "
                    + e.getKnownPropertyIds();
        } catch (JsonProcessingException e) {
            if (e instanceof StreamConstraintsException || e.getCause() instanceof StreamConstraintsException) {
                throw CatalogException.invalid(
                        "the body is too large or too deeply nested: see docs/reference/limits.md");
            }
            // Jackson's own message would quote the body, which may hold a secret.
            if (e instanceof JsonMappingException mapping && !mapping.getPath().isEmpty()) {
                problem = "has a bad value for '" + mapping.getPath().get(0).getFieldName() + "'";
            }
            if (e instanceof ValueInstantiationException && e.getCause() instanceof IllegalArgumentException cause) {
                // The type's constructor has validated its values, and its message is meant for the user.
                throw CatalogException.invalid(String.valueOf(cause.getMessage()));
            }
        } catch (CharConversionException e) {
            problem = "is not UTF-8 text";
        }
        throw CatalogException.invalid("the body " + problem);
    }
}
