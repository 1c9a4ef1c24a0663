package detect_test

import (
	"testing"

	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/normalise"
)

func TestSensitiveValuesInPublicText(t *testing.T) {
	known := knowing(value(9, "", "Iron Maiden"), detect.Value{Text: "other-secret", Owner: 1, Tag: 8, Sensitive: true})
	for _, v := range []detect.Value{
		value(1, "", "hunter2!xyz"), value(2, "", "1234567FA"), value(3, normalise.Phone, "087 123 4567"),
		value(4, normalise.Address, "12 Main Street, New Ross"),
	} {
		v.Sensitive = true
		known.Add(v)
	}
	expect(t, scanner(t, detect.Config{}), detect.Unmistakable, known,
		"pw «1 hunter2!xyz»", "PPS «2 1234567 fa»", "«2 1234567FA»", "Ring «3 +353871234567» or «3 (087) 123-4567»",
		"Deliver to «4 12 Main Street, New Ross»", "«4 12 Main St»", "12 Mainsails from New Ross", "Iron Maiden", "other-secret")
}

func TestNamesInPublicText(t *testing.T) {
	known := knowing(value(1, normalise.PersonName, "Rose White"),
		detect.Value{Text: "Virginia Beach", Form: normalise.Form{Namespace: normalise.PersonName}, Owner: 1, Tag: 2})
	expect(t, scanner(t, detect.Config{}), detect.Unmistakable, known,
		"White rose bouquet", "«1 white, rose»", "«1 WHITE ROSE»", "for «1 rose white»", "«KNOWN Virginia Beach»")
}

func TestAnotherRecordsNameIsRepeated(t *testing.T) {
	for _, surname := range []string{"Lee", "Brown", "Ng"} {
		known := knowing(value(1, normalise.PersonName, "Tom Day"),
			detect.Value{Text: "Ann " + surname, Form: normalise.Form{Namespace: normalise.PersonName}, Owner: 1, Tag: 2})
		expect(t, scanner(t, detect.Config{}), detect.Personal, known, "For «2 Ann "+surname+"»; «KNOWN "+surname+"» collects.")
	}
}

func TestAmountsWithTrailingZeros(t *testing.T) {
	expect(t, scanner(t, detect.Config{}), detect.Personal, knowing(value(1, "", "1234.5"), value(2, "", "4321"), value(3, "", "12.5")),
		"owes «1 1234.500»", "owes «1 1,234.5000» or «1 1.234,500»", "owes «2 4321.000»", "on day 7, «1 1234.500»",
		"owes €1,234,500", "owes €4,321,000", "owes 1234.501", "owes 123.4500", "owes €91,234.500", "12,500 boxes")
}

func TestShortAmountsBesideACurrency(t *testing.T) {
	expect(t, scanner(t, detect.Config{}), detect.Personal, knowing(value(1, "", "950"), value(2, "", "2000.00"), value(3, "", "7.5")),
		"owes €«1 950», or «1 950.00» EUR", "€«2 2000» or «2 2000»", "$«3 7.50» each", "950 boxes in 2000", "€1,950, €950.25 and 7.5%")
}
