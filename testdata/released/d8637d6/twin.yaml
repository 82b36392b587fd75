# A twin, for `inferpace serve --config` and `inferpace simulate --config`.
#
# Fitted on 30 requests, by the server's clock. Error on the 6 that were held out:
#
#           measured median   twin's median   error   typical error of a request
#    TTFT          28.55 ms        28.56 ms   +0.0%                         0.2%
#    TPOT          11.22 ms        11.22 ms   +0.0%                         0.1%
#     e2e         151.04 ms       150.92 ms   -0.1%                         0.1%
#
# Not determined, and left neutral. To find out, fit again with one more run:
#   the slots, since 4 requests found room at once: bench --concurrency 16
#   the prefix cache: bench --concurrency 1 --requests 5 --input-tokens 182 --prefix-tokens 136
#   the cost of images, if the model takes them: bench --concurrency 1 --requests 10 --images 1 --image-repeat 0.5

format: 1
model: "mock"

tps: 99.91                   # tokens per second of a stream that runs alone
ttft: 20.14ms                # to the first token, before the prompt's cost
prefill_token_time: 99.69us  # for each prompt token that is not cached
batching: true               # streams share steps, which a prefill stalls
decode_seq_time: 995.9us     # added to a step by each further stream

# What the runs covered. simulate warns outside it.
fitted:
  max_concurrency: 4
  min_input_tokens: 1
  max_input_tokens: 182
  min_output_tokens: 12
  max_output_tokens: 12
