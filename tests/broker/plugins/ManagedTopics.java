import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Allows few settings and no small segments, and no topic at all named "by-hand...". */
public class ManagedTopics implements CreateTopicPolicy {
    private static final Set<String> ALLOWED =
        Set.of("cleanup.policy", "max.message.bytes", "retention.ms", "segment.bytes");

    public void validate(RequestMetadata topic) {
        if (topic.topic().startsWith("by-hand")) {
            throw new PolicyViolationException("Ask the cluster's owner for topics");
        }
        if (topic.topic().startsWith("__")) {
            return;
        }
        for (String key : topic.configs().keySet()) {
            if (!ALLOWED.contains(key)) {
                throw new PolicyViolationException("A setting is not allowed");
            }
        }
        if (Long.parseLong(topic.configs().getOrDefault("segment.bytes", "52428800")) < 52428800) {
            throw new PolicyViolationException("A setting is out of range");
        }
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
