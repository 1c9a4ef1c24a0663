"""Groups the people of a CSV file with Splink, and prints the seconds that took and the pairwise F1."""

import logging
import sys
import time

import pandas
import splink.comparison_library as compare
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

logging.disable(logging.WARNING)
began = time.perf_counter()

people = pandas.read_csv(sys.argv[1], dtype=object)
labels = people.pop("cluster").set_axis(people["unique_id"])
settings = SettingsCreator(
    link_type="dedupe_only",
    blocking_rules_to_generate_predictions=[
        block_on("first_name", "surname"),
        block_on("surname", "dob"),
        block_on("first_name", "dob"),
        block_on("postcode"),
        block_on("dob", "birth_place"),
        block_on("surname", "birth_place"),
    ],
    comparisons=[
        compare.NameComparison("first_name"),
        compare.NameComparison("surname"),
        compare.DateOfBirthComparison("dob", input_is_string=True),
        compare.LevenshteinAtThresholds("postcode", [1, 2]),
        compare.ExactMatch("birth_place").configure(term_frequency_adjustments=True),
        compare.ExactMatch("occupation").configure(term_frequency_adjustments=True),
    ],
)
linker = Linker(people, settings, db_api=DuckDBAPI())
linker.training.estimate_probability_two_random_records_match(
    [block_on("first_name", "surname", "dob"), block_on("surname", "postcode")], recall=0.6
)
linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
for rule in block_on("first_name", "surname"), block_on("dob", "birth_place"):
    linker.training.estimate_parameters_using_expectation_maximisation(rule)
links = linker.inference.predict(threshold_match_probability=0.9)
groups = linker.clustering.cluster_pairwise_predictions_at_threshold(links, 0.9).as_pandas_dataframe()
seconds = time.perf_counter() - began


def pairs(*columns):
    sizes = groups.groupby(list(columns)).size()
    return (sizes * (sizes - 1) / 2).sum()


groups["label"] = groups["unique_id"].map(labels)
print(seconds, 2 * pairs("cluster_id", "label") / (pairs("cluster_id") + pairs("label")))
